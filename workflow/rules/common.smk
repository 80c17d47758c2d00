# A job computes the units of one batch that have no record yet, and lists the batch's records in its output.
# `stage.given` is a user's file or folder; `stage.needs` is the batches of earlier stages that this run uses.

from regionmetric.command import targets
from regionmetric.command.rules import Rules
from regionmetric.locations import ENVIRONMENT

plan = Rules(config, workflow, checkpoints)
WORK = plan.work
RUN = "{params.launch} supervisor {output:q} {threads} 2> {log:q}"


wildcard_constraints:
    batch=r"[\w-]+",


# Takes part only if a parent workflow makes the inputs: the plan then waits for them.
checkpoint inputs:
    input: plan.awaited
    output: touch(WORK / "inputs/ready")
    localrule: True


stage = plan.stage("publish")

rule publish:
    input:
        files=stage.needs(),
    output: outputs=WORK / "publish/{batch}.tsv"
    log: stage.log
    benchmark: stage.benchmark
    conda: ENVIRONMENT
    threads: stage.threads
    resources: mem_mb=stage.memory(1000, per_mb=0.02), runtime=stage.minutes(per_mb=0.001)
    params: launch=plan.launch
    shell: RUN


rule summarise:
    input: batches=plan.batches, trigger=plan.unfinished
    output:
        page=report(WORK / "summarise/report.html", category="Results"),
        scores=report(WORK / "summarise/metrics.tsv", category="Results"),
        failures=WORK / "summarise/failures.txt",
    log: plan.logs / "summarise.log"
    localrule: True
    conda: ENVIRONMENT
    params: launch=plan.launch
    shell: "{params.launch} summary {output.failures:q} {threads} 2>&1 | tee {log:q} >&2"


# Fails if any item did. The outputs of the others, and those for `snakemake --report`, are there all the same.
rule finish:
    input: failures=rules.summarise.output.failures
    output: plan.finished
    log: plan.logs / "finish.log"
    localrule: True
    conda: ENVIRONMENT
    shell: "if test -s {input.failures:q}; then tee {log:q} < {input.failures:q} >&2; exit 1; fi; date > {output:q}"


# The report, the tables, the model and the folders, such as `results/report.html` and `results/masks`.
# `publish` writes them. These rules must have no command: before one runs, Snakemake deletes the rule's outputs,
# and with them any file that a user has edited or added.
rule result_file:
    input: plan.before_result
    output: "{result}"
    wildcard_constraints: result=plan.any_of(targets.FILES)


rule result_folder:
    input: plan.before_result
    output: directory("{result}")
    wildcard_constraints: result=plan.any_of(targets.FOLDERS)
