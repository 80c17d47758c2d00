# Snakemake reads this when it is started in the checkout. The workflow locks its output folder itself, with a
# lock that ends with the process, so a killed run needs no --unlock.
nolock: true
rerun-incomplete: true
keep-going: true
scheduler: greedy
