"""How delivery falls with loss and hops. Each `# %%` begins what would be a notebook's cell."""

# %% Run the sweep. Its tables are pandas frames.
from pathlib import Path

import pandas

import emud

sweep = emud.sweep(Path(__file__).with_name("loss.yaml"))

# %% The mean over the seeds, with its 95% confidence interval.
delivery = sweep.means[sweep.means["metric"] == "traffic.delivery_ratio"]
print(delivery[["medium.loss", "mean", "ci95_low", "ci95_high"]].round(3).to_string(index=False))

# %% Every flow of every run.
flows = pandas.concat(
    sweep.results(run["folder"]).flows.assign(loss=run["medium.loss"])
    for _, run in sweep.runs.iterrows()
)

# %% A datagram has to survive each hop.
table = flows.groupby(["loss", "hops"], as_index=False)[["delivery_ratio"]].mean()
table["expected"] = (1 - table["loss"]) ** table["hops"]
print(table.round(3).to_string(index=False))
print(f"Report: {sweep.report}")
