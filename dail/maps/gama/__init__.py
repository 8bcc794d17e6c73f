"""`gama`, `anchored`, and fine-tuning on their discriminator."""

# What the maps are trained through: each part's domain, and its name in the computation graph.
EARLIER_STAGES = (
    ("expert", "policy"),
    ("learner", "dynamics"),
    ("expert", "readout"),
    ("expert", "dynamics"),
)
