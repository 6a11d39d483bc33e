# Data and training on CPUs. tests/test_envs.py checks the versions against pyproject.toml.
channels:
  - conda-forge
dependencies:
  - python ==3.11.*
  - filelock ==4.2.0
  - joblib ==1.6.0
  - lightgbm ==4.7.0
  - numba ==0.68.0
  - numpy ==2.4.6
  - pandas ==3.0.6
  - psutil ==7.2.2
  - pyarrow ==25.0.0
  - pytorch-cpu ==2.13.0
  - scikit-learn ==1.9.1
  - scipy ==1.17.1
  - threadpoolctl ==3.7.0
  - torchvision ==0.28.0
  - pip
  - pip:
      - chardet ==7.8.0 # older on conda-forge
      - curvlinops-for-pytorch ==3.0.1 # not on conda-forge
      - python-calamine ==0.12.0 # older on conda-forge
