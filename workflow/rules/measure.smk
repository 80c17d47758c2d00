# Measure: from images and their objects to measurements, classes, compared conditions and the report.


stage = plan.stage("measure_objects")

rule measure_objects:
    input:
        images=stage.given("input"),
        objects=stage.given("objects"),
        children=stage.given("children"),
        whole_cells=stage.given("whole_cells"),
        model=stage.given("model"),
    output: objects=WORK / "measure_objects/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(1500, per_mb=30), runtime=stage.minutes(per_mb=0.05), gpu=stage.gpus
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("measure_windows")

rule measure_windows:
    input:
        images=stage.given("input"),
        objects=stage.given("objects"),
        children=stage.given("children"),
        whole_cells=stage.given("whole_cells"),
        model=stage.given("model"),
    output: objects=WORK / "measure_windows/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(2000), runtime=stage.minutes(per_mb=0.05), gpu=stage.gpus
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("measure_slide")

rule measure_slide:
    input:
        slides=stage.given("input"),
        parts=stage.needs("measure_windows"),
    output: objects=WORK / "measure_slide/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(2000), runtime=stage.minutes(per_mb=0.001)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("measure_fit")

rule measure_fit:
    input:
        clicks=stage.given("clicks"),
        objects=stage.needs("measure_objects", "measure_slide"),
    output: classifier=WORK / "measure_fit/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(1500, per_mb=2), runtime=stage.minutes(per_mb=0.01)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("measure_classes")

rule measure_classes:
    input:
        images=stage.given("input"),
        model=stage.given("model"),
        objects=stage.needs("measure_objects", "measure_slide"),
        classifier=stage.needs("measure_fit"),
    output: classes=WORK / "measure_classes/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(1500, per_mb=10), runtime=stage.minutes(per_mb=0.005)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("measure_results")

rule measure_results:
    input:
        objects=stage.needs("measure_objects", "measure_slide"),
        classifier=stage.needs("measure_fit"),
        classes=stage.needs("measure_classes"),
    output: tables=WORK / "measure_results/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(2000), runtime=stage.minutes(per_mb=0.002)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("measure_report")

rule measure_report:
    input:
        tables=stage.needs("measure_results"),
        pictures=stage.needs("measure_classes"),
    output: report=WORK / "measure_report/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(1000), runtime=stage.minutes(per_mb=0.001)
    params: launch=plan.launch
    shell: RUN
