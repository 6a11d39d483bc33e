# Aggregation, fits and figures. tests/test_envs.py keeps the versions in step with pyproject.toml.
channels:
  - conda-forge
dependencies:
  - python >=3.11
  - jinja2 >=3.1
  - pillow >=10
  - joblib >=1.5
  - lmfit >=1.3
  - matplotlib-base >=3.9
  - numpy >=2.0
  - pandas >=2.2.2
  - psutil >=5.9
  - pyarrow >=16
  - scikit-learn >=1.6
  - scipy >=1.13
  - threadpoolctl >=3.5
