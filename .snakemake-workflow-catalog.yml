# How the Snakemake workflow catalog shows this workflow. It reads this only beside config/README.md.
usage:
  mandatory-flags:
    desc: Install the package beside Snakemake first. The scale is quick, cpu or paper.
    flags: --config scale=quick
  software-stack-deployment:
    conda: true
  report: true
