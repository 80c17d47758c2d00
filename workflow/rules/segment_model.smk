# Segment with one model for all photos, or for the frames of a sequence.


stage = plan.stage("segment_examples")

rule segment_examples:
    input:
        photos=stage.given("input"),
        seeds=stage.given("seeds"),
        trimaps=stage.given("trimaps"),
        outlines=stage.given("objects"),
        superpixels=stage.needs("features"),
        neighbours=stage.needs("graphs"),
        embeddings=stage.needs("segment_deep"),
        first_frame=stage.needs("segment_fit"),
    output: examples=WORK / "segment_examples/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(800, per_mb=10), runtime=stage.minutes(per_mb=0.002)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("segment_model")

rule segment_model:
    input:
        photos=stage.given("input"),
        superpixels=stage.needs("features"),
        neighbours=stage.needs("graphs"),
        embeddings=stage.needs("segment_deep"),
        first_frame=stage.needs("segment_fit"),
        examples=stage.needs("segment_examples"),
    output: model=WORK / "segment_model/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(2500, per_mb=30), runtime=stage.minutes(per_mb=0.5), gpu=stage.gpus
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("segment_carry")

rule segment_carry:
    input:
        photos=stage.given("input"),
        seeds=stage.given("seeds"),
        trimaps=stage.given("trimaps"),
        superpixels=stage.needs("features"),
        neighbours=stage.needs("graphs"),
        embeddings=stage.needs("segment_deep"),
        first_frame=stage.needs("segment_fit"),
        model=stage.needs("segment_model"),
    output: classes=WORK / "segment_carry/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(800, per_mb=5), runtime=stage.minutes(per_mb=0.002)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("segment_apply")

rule segment_apply:
    input:
        photos=stage.given("input"),
        seeds=stage.given("seeds"),
        trimaps=stage.given("trimaps"),
        superpixels=stage.needs("features"),
        neighbours=stage.needs("graphs"),
        embeddings=stage.needs("segment_deep"),
        first_frame=stage.needs("segment_fit"),
        model=stage.needs("segment_model", "segment_fit_series"),
        saved=stage.given("model"),
        classes=stage.needs("segment_carry"),
    output: masks=WORK / "segment_apply/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(1200, per_mb=25), runtime=stage.minutes(per_mb=0.1)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("segment_save")

rule segment_save:
    input:
        model=stage.needs("segment_model"),
        choice=stage.needs("segment_choice"),
    output: model=WORK / "segment_save/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(600), runtime=stage.minutes()
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("segment_window")

rule segment_window:
    input:
        slides=stage.given("input"),
        saved=stage.given("model"),
    output: masks=WORK / "segment_window/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(2000), runtime=stage.minutes(per_mb=0.03)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("segment_slide")

rule segment_slide:
    input:
        slides=stage.given("input"),
        saved=stage.given("model"),
        masks=stage.needs("segment_window"),
    output: pyramid=WORK / "segment_slide/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(2000), runtime=stage.minutes(per_mb=1)
    params: launch=plan.launch
    shell: RUN
