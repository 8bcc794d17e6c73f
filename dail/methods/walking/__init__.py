"""The tracker of a robot that walks, drives or swims: it follows its body's velocity."""
