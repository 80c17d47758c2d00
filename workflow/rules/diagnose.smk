# Diagnose: from a sheet of images to their cells, a fit for each fold, calls and the report.


stage = plan.stage("diagnose_deep")

rule diagnose_deep:
    input:
        images=stage.given("input"),
    output: patches=WORK / "diagnose_deep/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(2500, per_mb=40), runtime=stage.minutes(per_mb=0.7), gpu=stage.gpus
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("diagnose_cells")

rule diagnose_cells:
    input:
        images=stage.given("input"),
        detector=stage.given("cells.detector"),
        patches=stage.needs("diagnose_deep"),
    output: cells=WORK / "diagnose_cells/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(1000, per_mb=25), runtime=stage.minutes(per_mb=0.05)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("diagnose_tiles")

rule diagnose_tiles:
    input:
        slides=stage.given("input"),
        detector=stage.given("cells.detector"),
    output: cells=WORK / "diagnose_tiles/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(2000), runtime=stage.minutes(per_mb=0.05), gpu=stage.gpus
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("diagnose_fit")

rule diagnose_fit:
    input:
        model=stage.given("model"),
        cells=stage.needs("diagnose_cells", "diagnose_tiles"),
    output: calls=WORK / "diagnose_fit/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(1800, per_mb=4), runtime=stage.minutes(per_mb=0.05)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("diagnose_score")

rule diagnose_score:
    input:
        model=stage.given("model"),
        cells=stage.needs("diagnose_tiles"),
    output: scores=WORK / "diagnose_score/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(1500), runtime=stage.minutes(per_mb=0.05)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("diagnose_predict")

rule diagnose_predict:
    input:
        model=stage.given("model"),
        cells=stage.needs("diagnose_cells", "diagnose_tiles"),
        scores=stage.needs("diagnose_score"),
    output: calls=WORK / "diagnose_predict/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(1500, per_mb=4), runtime=stage.minutes(per_mb=0.01)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("diagnose_results")

rule diagnose_results:
    input:
        cells=stage.needs("diagnose_cells", "diagnose_tiles"),
        calls=stage.needs("diagnose_fit", "diagnose_score", "diagnose_predict"),
    output: tables=WORK / "diagnose_results/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(1000, per_mb=0.1), runtime=stage.minutes(per_mb=0.001)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("diagnose_draw")

rule diagnose_draw:
    input:
        images=stage.given("input"),
        cells=stage.needs("diagnose_cells"),
        tables=stage.needs("diagnose_results"),
    output: pictures=WORK / "diagnose_draw/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(1000, per_mb=5), runtime=stage.minutes(per_mb=0.003)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("diagnose_map")

rule diagnose_map:
    input:
        slides=stage.given("input"),
        calls=stage.needs("diagnose_fit", "diagnose_predict"),
        tables=stage.needs("diagnose_results"),
    output: maps=WORK / "diagnose_map/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(2000), runtime=stage.minutes(per_mb=2)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("diagnose_rows")

rule diagnose_rows:
    input:
        cells=stage.needs("diagnose_tiles"),
        calls=stage.needs("diagnose_fit", "diagnose_predict"),
        tables=stage.needs("diagnose_results"),
    output: pieces=WORK / "diagnose_rows/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(1500), runtime=stage.minutes(per_mb=0.05)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("diagnose_join")

rule diagnose_join:
    input:
        tables=stage.needs("diagnose_results"),
        pieces=stage.needs("diagnose_rows"),
    output: cells=WORK / "diagnose_join/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(1000), runtime=stage.minutes(per_mb=2)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("diagnose_report")

rule diagnose_report:
    input:
        tables=stage.needs("diagnose_results"),
        pictures=stage.needs("diagnose_draw", "diagnose_map"),
    output: report=WORK / "diagnose_report/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(1000, per_mb=0.1), runtime=stage.minutes(per_mb=0.001)
    params: launch=plan.launch
    shell: RUN
