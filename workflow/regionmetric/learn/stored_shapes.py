"""The shapes of the arrays of learners that several jobs store, as tables for `files.shapes`."""

LANDMARKS = {
    "features": "landmark_rows landmark_features",
    "members": "members < landmark_rows",
    "starts": "landmarks+1 -> members",
}
METRIC = {
    "classes": "metric_classes",
    "weights": "kernels",
    "omega": "components landmarks",
    "components": "components features",
    "svm/slopes": "components metric_classes",
    "svm/offsets": "metric_classes",
    "objective": "_",
}
BAGS = {"instances": "instances features", "starts": "bags+1 -> instances"}
