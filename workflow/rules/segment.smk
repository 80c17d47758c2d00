# Segment: from photos and seeds to masks, scores and the report.


stage = plan.stage("features")

rule features:
    input:
        photos=stage.given("input"),
    output: superpixels=WORK / "features/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(800, per_mb=15), runtime=stage.minutes(per_mb=0.01)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("graphs")

rule graphs:
    input:
        superpixels=stage.needs("features"),
    output: neighbours=WORK / "graphs/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(600, per_mb=1), runtime=stage.minutes(per_mb=0.001)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("segment_deep")

rule segment_deep:
    input:
        photos=stage.given("input"),
    output: embeddings=WORK / "segment_deep/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(2500, per_mb=10), runtime=stage.minutes(per_mb=0.1), gpu=stage.gpus
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("segment_kernels")

rule segment_kernels:
    input:
        seeds=stage.given("seeds"),
        trimaps=stage.given("trimaps"),
        superpixels=stage.needs("features"),
        neighbours=stage.needs("graphs"),
        embeddings=stage.needs("segment_deep"),
    output: kernels=WORK / "segment_kernels/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(800, per_mb=5), runtime=stage.minutes(per_mb=0.002)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("segment_fit")

rule segment_fit:
    input:
        photos=stage.given("input"),
        seeds=stage.given("seeds"),
        trimaps=stage.given("trimaps"),
        superpixels=stage.needs("features"),
        neighbours=stage.needs("graphs"),
        embeddings=stage.needs("segment_deep"),
        kernels=stage.needs("segment_kernels"),
    output: masks=WORK / "segment_fit/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(1000, per_mb=25), runtime=stage.minutes(per_mb=0.03), gpu=stage.gpus
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("segment_fit_series")

rule segment_fit_series:
    input:
        photos=stage.given("input"),
        seeds=stage.given("seeds"),
        trimaps=stage.given("trimaps"),
        embeddings=stage.needs("segment_deep"),
    output: models=WORK / "segment_fit_series/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(2000, per_mb=1), runtime=stage.minutes(per_mb=0.005)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("segment_simulate")

rule segment_simulate:
    input:
        photos=stage.given("input"),
        seeds=stage.given("seeds"),
        trimaps=stage.given("trimaps"),
        truth=stage.given("truth"),
        superpixels=stage.needs("features"),
        neighbours=stage.needs("graphs"),
        embeddings=stage.needs("segment_deep"),
    output: curves=WORK / "segment_simulate/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(1000, per_mb=25), runtime=stage.minutes(per_mb=0.6), gpu=stage.gpus
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("segment_split")

rule segment_split:
    input:
        photos=stage.given("input"),
        masks=stage.needs("segment_fit", "segment_apply"),
    output: objects=WORK / "segment_split/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(800, per_mb=60), runtime=stage.minutes(per_mb=0.02)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("segment_score")

rule segment_score:
    input:
        photos=stage.given("input"),
        truth=stage.given("truth"),
        superpixels=stage.needs("features"),
        masks=stage.needs("segment_fit", "segment_apply"),
        objects=stage.needs("segment_split"),
    output: scores=WORK / "segment_score/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(600, per_mb=20), runtime=stage.minutes(per_mb=0.002)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("segment_choice")

rule segment_choice:
    input:
        scores=stage.needs("segment_score"),
    output: choice=WORK / "segment_choice/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(800), runtime=stage.minutes()
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("segment_draw")

rule segment_draw:
    input:
        photos=stage.given("input"),
        superpixels=stage.needs("features"),
        masks=stage.needs("segment_fit", "segment_apply"),
        objects=stage.needs("segment_split"),
        scores=stage.needs("segment_score"),
        choice=stage.needs("segment_choice"),
    output: pictures=WORK / "segment_draw/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(700, per_mb=20), runtime=stage.minutes(per_mb=0.005)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("segment_results")

rule segment_results:
    input:
        scores=stage.needs("segment_score"),
        pictures=stage.needs("segment_draw", "segment_slide"),
        curves=stage.needs("segment_simulate"),
    output: tables=WORK / "segment_results/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(1000, per_mb=0.02), runtime=stage.minutes(per_mb=0.0002)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("segment_report")

rule segment_report:
    input:
        tables=stage.needs("segment_results"),
        pictures=stage.needs("segment_draw", "segment_slide"),
    output: report=WORK / "segment_report/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(1000, per_mb=0.02), runtime=stage.minutes(per_mb=0.0002)
    params: launch=plan.launch
    shell: RUN
