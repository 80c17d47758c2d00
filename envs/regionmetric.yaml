channels:
  - conda-forge
dependencies:
  - python >=3.11,<3.14
  - h5py >=3.11
  - imagecodecs >=2024.6.1
  - jinja2 >=3.1
  - numba >=0.61
  - numpy >=2.0
  - openpyxl >=3.1
  - pip
  - pydantic >=2.9
  - pyyaml >=6.0
  - scikit-learn >=1.6
  - scipy >=1.15
  - shapely >=2.0.6
  - threadpoolctl >=3.5
  - tifffile >=2024.8.10
  # conda-forge builds Pillow without AVIF, and its builds of matplotlib and scikit-image would bring that one in.
  - pip:
      - matplotlib>=3.9
      - pillow>=11.3
      - roifile>=2024.9.15
      - scikit-image>=0.25
