"""The packages. A wheel carries `data/` inside `dail`; the rest is in pyproject.toml."""

from setuptools import find_namespace_packages, find_packages, setup

data = ["dail.data", *(f"dail.data.{name}" for name in find_namespace_packages("data"))]

setup(
    packages=[*find_packages(include=["dail", "dail.*"]), *data],
    package_dir={"dail": "dail", "dail.data": "data"},
    package_data={"dail": ["py.typed"], **{name: ["*.*"] for name in data}},
)
