"""The largest inputs that are accepted. Past them, input is refused before any work starts."""

MAX_PIXELS = 150_000_000  # of a plane or window that is decoded at once
MAX_VALUES = 600_000_000  # of the same, over all channels
MAX_TILED_PIXELS = 50_000_000_000  # of a plane that is stored in tiles or chunks
MAX_SLIDE_TILES = 200_000
MAX_FRAMES = 1_000_000  # planes x channels of one picture
MAX_VOLUME_PIXELS = 250_000_000  # of the Z stack of one time point
MAX_STACK_PIXELS = 2_000_000_000  # of the planes of seeds or truth that are held at once
MAX_CLASSES = 255
MAX_NAME_BYTES = 255  # of an output file's name, as file systems allow
MAX_SWEEP_POINTS = 1_000
MAX_TABLE_BYTES = 1_000_000_000
MAX_WORKBOOK_BLANKS = 20_000_000  # empty cells in the rows and columns that have values
MAX_PACKING = 1_100  # bytes that one stored byte of an HDF5 or MATLAB array stands for; deflate reaches 1,032
MAX_ZARR_PACKING = 100_000  # the same in values, for a Zarr picture, whose empty chunks are not stored
MAX_GEOJSON_BYTES = 1_000_000_000
MAX_KERNEL_SAMPLES = 20_000  # of full n x n kernels, and of the labelled samples of one metric

MAX_CELLS = 2_000_000  # in one image
MAX_REQUEST_BYTES = 16_000_000  # of one request from the paint page

MAX_BAG_INSTANCES = 100_000  # in one bag
MAX_TAGS = 2_000
MAX_BAG_NEIGHBOURS = 500_000_000  # instances x labels x neighbours, which one search holds in memory
LARGEST_FEATURE = 1e30  # of a bag; sums of differences then stay finite in float32
