"""How a config becomes Snakemake's jobs, and what those jobs run.

The rules are in workflow/, and reach this package through rules.py. Begin with plan.py, and then
follow these steps:

1. settings.py reads the config. plan.py turns it into the *plan*, which lists the jobs that the
   config asks for. A *job* (job.py) is one call of the `adnn` command, with the files that it
   writes. Its *recipe* is a hash of its part of the config, of its code (stage_code.py), and of the
   recipes of the jobs that it reads.
2. A finished job leaves a *receipt* with its recipe and the checksums of its files (receipts.py).
   The *ledger* (ledger.py) holds the receipts against the plan. A job is *current* if its receipt
   has today's recipe, the files that it wrote and those that users' code read are unchanged, and
   the jobs that it reads are current. Otherwise it is *due*.
3. Simulations are not in the plan, since they depend on what is on disk. A dataset is described by
   its *parts* (parts.py). A part is a box of runs of one design, in the terms of adnn.study. A
   *shard* is a file of computed parts, each under a *label* that says what it holds and what it
   depends on. shard_index.py finds parts again by their labels, whichever study they were computed
   for, and shards.py cuts the runs that are still missing into jobs.
4. A job's first input is its *request* (request.py), a JSON file with all that it must know.
   request_writer.py writes it. The request of a due job is newer than the job's outputs, and that
   is what makes Snakemake run the job.
5. The job's command (cli.py, run_job.py) calls its *stage*: the module in stages/ that does that
   kind of work.

A label must also change with a user's own code (model_digests.py). A *form* of a model is one
combination of its parameters that are whole numbers or names. Those can change its equations, so
each form has a hash of its own. Code that is not traced is also *probed*: it is called at some of
the study's values, and what it returns is hashed.

A *workflow run* is one call of Snakemake, as opposed to a run of a model. takeover.py and
housekeeping.py prepare the folder for one, and terminal.py shows its progress. survey.py and
template.py serve `adnn plan`, `clean` and `init`, and report/ writes report.html.
"""
