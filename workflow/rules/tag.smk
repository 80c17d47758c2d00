# Tag: from images or ready-made bags to a search and a fit for each fold, masks and the report.


stage = plan.stage("tag_regions")

rule tag_regions:
    input:
        images=stage.given("input"),
    output: regions=WORK / "tag_regions/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(800, per_mb=10), runtime=stage.minutes(per_mb=0.01)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("tag_deep")

rule tag_deep:
    input:
        images=stage.given("input"),
    output: regions=WORK / "tag_deep/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(2500, per_mb=10), runtime=stage.minutes(per_mb=0.1), gpu=stage.gpus
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("tag_bags")

rule tag_bags:
    input:
        sheet=stage.given("input"),
        test=stage.given("tag.test"),
        regions=stage.needs("tag_regions", "tag_deep"),
    output: bags=WORK / "tag_bags/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(1000, per_mb=20), runtime=stage.minutes(per_mb=0.02)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("tag_search")

rule tag_search:
    input:
        bags=stage.needs("tag_bags"),
    output: neighbours=WORK / "tag_search/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(1500, per_mb=40), runtime=stage.minutes(per_mb=0.2)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("tag_fit")

rule tag_fit:
    input:
        bags=stage.needs("tag_bags"),
        neighbours=stage.needs("tag_search"),
    output: tags=WORK / "tag_fit/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(2000, per_mb=40), runtime=stage.minutes(per_mb=0.5)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("tag_predict")

rule tag_predict:
    input:
        model=stage.given("model"),
        bags=stage.needs("tag_bags"),
    output: tags=WORK / "tag_predict/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(2000, per_mb=40), runtime=stage.minutes(per_mb=0.2)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("tag_assigner")

rule tag_assigner:
    input:
        regions=stage.needs("tag_regions", "tag_deep"),
    output: assigner=WORK / "tag_assigner/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(3000), runtime=stage.minutes(per_mb=0.02)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("tag_choice")

rule tag_choice:
    input:
        bags=stage.needs("tag_bags"),
        tags=stage.needs("tag_fit", "tag_predict"),
    output: choice=WORK / "tag_choice/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(1500, per_mb=30), runtime=stage.minutes(per_mb=0.01)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("tag_draw")

rule tag_draw:
    input:
        model=stage.given("model"),
        truth=stage.given("truth"),
        regions=stage.needs("tag_regions", "tag_deep"),
        bags=stage.needs("tag_bags"),
        assigner=stage.needs("tag_assigner"),
        choice=stage.needs("tag_choice"),
    output: pictures=WORK / "tag_draw/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(1000, per_mb=1), runtime=stage.minutes(per_mb=0.01)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("tag_results")

rule tag_results:
    input:
        bags=stage.needs("tag_bags"),
        tags=stage.needs("tag_fit", "tag_predict"),
        assigner=stage.needs("tag_assigner"),
        choice=stage.needs("tag_choice"),
        pictures=stage.needs("tag_draw"),
    output: tables=WORK / "tag_results/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(1500, per_mb=30), runtime=stage.minutes(per_mb=0.01)
    params: launch=plan.launch
    shell: RUN


stage = plan.stage("tag_report")

rule tag_report:
    input:
        tables=stage.needs("tag_results"),
        pictures=stage.needs("tag_draw"),
    output: report=WORK / "tag_report/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(1000, per_mb=1), runtime=stage.minutes(per_mb=0.002)
    params: launch=plan.launch
    shell: RUN
