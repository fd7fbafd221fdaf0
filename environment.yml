# conda env create -f environment.yml && conda activate reflectfast
name: reflectfast
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - numpy>=2
  - scipy>=1.14
  - pandas>=2.2
  - scikit-image>=0.25
  - matplotlib-base
  - jupyterlab>=4.2
  - ipywidgets>=8.1
  - git  # for `reflectfast data`
  - quarto  # for the docs site
  - pip
  # conda-forge's fastai and nbdev are too old, so they come from pip with the rest of pyproject.toml.
  - pip:
      - fastai>=2.8.12,<2.9
      - nbdev>=3.3.26,<3.4
      - -e .[train,notebooks,jxl,lpips,video,dev]
