# Data and training on CPUs. tests/test_envs.py keeps the versions in step with pyproject.toml.
channels:
  - conda-forge
dependencies:
  - python >=3.11
  - filelock >=3.16
  - joblib >=1.5
  - numba >=0.61
  - numpy >=2.0
  - openpyxl >=3.1
  - pandas >=2.2.2
  - psutil >=5.9
  - pyarrow >=16
  - pytorch-cpu >=2.6
  - scikit-learn >=1.6
  - scipy >=1.13
  - threadpoolctl >=3.5
  - torchvision >=0.21
  - pip
  - pip:
      - chardet >=7.8 # older on conda-forge
      - clevercsv >=0.8.2 # not on conda-forge
      - curvlinops-for-pytorch >=3.0.1,<3.1 # not on conda-forge
