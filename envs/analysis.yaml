# Aggregation, fits and figures. tests/test_envs.py checks the versions against pyproject.toml.
channels:
  - conda-forge
dependencies:
  - python ==3.11.*
  - filelock ==4.2.0
  - jinja2 ==3.1.6
  - pillow ==12.3.0
  - joblib ==1.6.0
  - lmfit ==1.3.4
  - matplotlib-base ==3.11.2
  - numpy ==2.4.6
  - pandas ==3.0.6
  - psutil ==7.2.2
  - pyarrow ==25.0.0
  - scikit-learn ==1.9.1
  - scipy ==1.17.1
  - threadpoolctl ==3.7.0
