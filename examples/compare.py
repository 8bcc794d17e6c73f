"""I want to compare a method: score it beside dail's and inverse kinematics, in the same scenes.

`nearest` is a plug-in: pip install examples/own_method/
For several seeds, use `dail sweep` and `dail report`.
"""

import dail

if __name__ == "__main__":
    results = dail.transfer(
        "reach-embodiment",
        "runs/example-compare",
        method=["shadow", "nearest"],
        only_baselines=["random", "ik"],
        learner_steps=2000,
        episodes=32,
    )
    for name, row in results["success"].items():
        print(f"{name:8} {row['rate']:.2f}, from {row['low']:.2f} to {row['high']:.2f}")
    print("success:", results["success"]["shadow"]["rate"])
