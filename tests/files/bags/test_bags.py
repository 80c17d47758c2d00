"""The same three bags in every layout, as people save them; and what is refused."""

import io
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.io import savemat

from regionmetric.errors import InputError, InputWarning
from regionmetric.files.bags import bag_set
from regionmetric.files.bags.layouts import files_of, layout_of
from regionmetric.files.bags.read import read_bags

BAGS = [np.array([[1.5, 2], [3, -4]]), np.array([[5.0, 6]]), np.array([[0, 0.25], [7, 8], [9, 1]])]
LABELS = [["sea", "sky"], ["sky"], ["sea"]]
TABLE = "bag,labels,x,y\n1,sea|sky,1.5,2\n1,sea|sky,3,-4\n2,sky,5,6\n3,sea,0,0.25\n3,sea,7,8\n3,sea,9,1\n"
ARFF = """% comment
@relation test
@attribute id {1,2,3}
@attribute bag relational
  @attribute x numeric
  @attribute y numeric
@end bag
@attribute sea {0,1}
@attribute sky {0,1}
@data
1,"1.5,2\\n3,-4",1,1
2,"5,6",0,1
3,"0,0.25\\n7,8\\n9,1",1,0
"""
XML = '<labels xmlns="http://mulan.sourceforge.net/labels"><label name="sky"/><label name="sea"/></labels>'
BLOBS = "1.5 2\n3 -4\n5 6\n0 0.25\n7 8\n9 1\n"
COREL = {
    "words": "sky\nsea\n",
    **{"blobs": BLOBS, "blob_counts": "2\n1\n3\n", "document_words": "1 2 -99 \n1 -99 -99 \n2 -99 -99 \n"},
    **{"test_1_blobs": "5 6\n", "test_1_blob_counts": "1\n", "test_1_document_words": "1 0 0 \n"},
}
SAIAPR = {
    "features.txt": "1\t1\t1.5 2\t2\n1\t2\t3 -4\t3\n2\t1\t5 6\t2\n"
    "3\t1\t0 0.25\t3\n3\t2\t7 8\t1\n3\t3\t9 1\t3\n",
    "wlist.txt": "1\tn.a.\n2\tsky\n3\tsea\n",
}
MIL = "1,1,1.5,2\n0,1,3,-4\n0,2,5,6\n1.0,3,0,0.25\n1,3,7,8\n1,3,9,1\n"
TARGETS = np.array([[1, 1], [-1, 1], [1, -1]])


def written(folder, files):
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / next(iter(files))


def cells(matrices):
    array = np.empty((len(matrices), 1), object)
    for row, matrix in enumerate(matrices):
        array[row, 0] = matrix
    return array


def matlab(**variables):
    savemat(buffer := io.BytesIO(), variables)
    return buffer.getvalue()


def assert_same(bags, labels=LABELS):
    assert bags.ids == ["1", "2", "3"]
    assert bags.labels == labels
    assert bags.starts.tolist() == [0, 2, 3, 6]
    assert bags.instances.tolist() == np.concatenate(BAGS).tolist()


NAMES = cells(["sea", "sky"])
SAME = {
    "table": {"b.csv": TABLE},
    "tabs, BOM, CRLF": {"b.tsv": "\ufeff" + TABLE.replace(",", "\t").replace("\n", "\r\n")},
    "decimal commas": {"b.csv": TABLE.replace(",", ";").replace(".", ",")},
    "title, empty rows": {"b.csv": "Image\n\n" + TABLE.replace("\n2,", "\n,,,\n2,")},
    "case, spaces": {
        "b.CSV": TABLE.replace("bag,labels", " Bag ,LABEL").replace("1,sea|sky,3", "1, Sky | sea,3")
    },
    "other order": {"b.csv": "\n".join(TABLE.split()[i] for i in (0, 6, 2, 4, 3, 1, 5))},
    "labels once": {"b.csv": TABLE.replace("3,sea,7", "3,,7").replace("3,sea,9", "3,,9")},
    "an index column": {"b.csv": "," + re.sub(r"\n(?=.)", "\n0,", TABLE)},
    "arff": {"b.arff": ARFF, "b.xml": XML},
    "arff without xml": {"b.arff": ARFF},
    "arff, shared xml": {
        "b-train.arff": re.sub(r'",', '",7,', ARFF).replace("@end bag", "@end bag\n@attribute z real"),
        "b.xml": XML,
    },
    "arff, single quotes": {"b.arff": ARFF.replace('"', "'").replace(",", ", ").replace("sea", "'sea'")},
    "arff, mixed line ends": {"b.arff": ARFF.replace("numeric\n", "numeric\r").replace("1\n", "1\r\n")},
    "arff, real line ends": {"b.arff": ARFF.replace("\\n", "\n").replace("@data", "@DATA % rows\n")},
    "arff, weights": {"b.arff": ARFF.replace('",0,1', '",0,1,{2} % heavy')},
    "matlab rows": {
        "b.mat": matlab(bags=cells(BAGS), targets=sparse.csc_array(TARGETS.T > 0), class_name=NAMES)
    },
    "matlab columns": {
        "b.mat": matlab(data=cells([b.T for b in BAGS]), other=cells(BAGS), t=TARGETS, class_name=NAMES)
    },
    "saiapr": SAIAPR,
}


@pytest.mark.parametrize("name", SAME)
def test_every_form_gives_the_same_bags(name, tmp_path):
    assert_same(read_bags(written(tmp_path, SAME[name])))


def test_single_label_layouts(tmp_path):
    classes = [["1"], ["0"], ["1"]]
    assert_same(read_bags(written(tmp_path, {"musk.csv": MIL})), classes)
    numpy_form = MIL.replace(",3,0", ",3.000e+00,0").replace("\n", ",\n")
    assert_same(read_bags(written(tmp_path, {"musk.csv": numpy_form})), classes)
    pairs = np.hstack([cells(BAGS), cells([np.array([[n]]) for n in (1, 0, 1)])])
    assert_same(read_bags(written(tmp_path, {"b.mat": matlab(data=pairs)})), classes)
    weka = re.sub(r",[01]\n", "\n", ARFF.replace("@attribute sky {0,1}\n", ""))
    assert_same(read_bags(written(tmp_path, {"b.arff": weka})), classes)


def test_corel_has_a_train_and_a_test_part_and_one_will_do(tmp_path):
    written(tmp_path, COREL)
    bags = read_bags(tmp_path)
    assert (bags.ids, bags.folds) == (["test1", "train1", "train2", "train3"], ["test", *["train"] * 3])
    assert (bags.labels, bags.instances[1:].tolist()) == ([["sky"], *LABELS], np.concatenate(BAGS).tolist())
    assert {path.name for path in files_of(tmp_path)} == set(COREL)
    (tmp_path / "blobs").unlink()
    with pytest.warns(InputWarning, match="without blobs, only the test part"):
        assert read_bags(tmp_path).folds == [None]


def test_matlab_splits_and_bags_of_one_size(tmp_path):
    parts = {
        "train_bags": cells(BAGS),
        "train_target": TARGETS.T,
        "test_bags": cells(BAGS[1:2]),
        "test_target": TARGETS[1:2].T,
    }
    bags = read_bags(written(tmp_path, {"b.mat": matlab(**parts)}))
    assert (bags.folds, bags.labels) == (["train"] * 3 + ["test"], [["1", "2"], ["2"], ["1"], ["2"]])
    path = written(tmp_path, {"b.mat": matlab(bags=cells([np.ones((4, 2))] * 3), targets=TARGETS)})
    with pytest.warns(InputWarning, match=r"4 x 2.*tag\.matlab_instances"):
        assert read_bags(path).instances.shape == (12, 2)
    assert read_bags(path, "columns").instances.shape == read_bags(path, width=4).instances.shape == (6, 4)


def test_ids_stay_text(tmp_path):
    path = written(tmp_path, {"b.csv": "bag,labels,x\n007,a,1\n7,=1+1,2\nNA,<script>,3\n"})
    assert (read_bags(path).ids, read_bags(path).labels) == (
        ["7", "007", "NA"],
        [["=1+1"], ["a"], ["<script>"]],
    )


def test_features_to_predict_are_matched_by_name(tmp_path):
    path = written(tmp_path, {"b.csv": "note,Y,bag,x\nblurred,2,1,1\n"})
    assert read_bags(path, columns=["x", "y"], width=2).instances.tolist() == [[1, 2]]
    with pytest.raises(InputError, match="missing: 'v', 'w'"):
        read_bags(path, columns=["x", "v", "w"], width=3)
    path = written(tmp_path, {"b.arff": ARFF})
    assert read_bags(path, columns=["y", "x"], width=2).instances[0].tolist() == [2, 1.5]
    with pytest.raises(InputError, match="missing: 'z'"):
        read_bags(path, columns=["x", "z"], width=2)
    with pytest.raises(InputError, match="2 features, the training bags 3"):
        read_bags(path, width=3)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"b.csv": TABLE.replace("-4", "NaN")}, r"b\.csv.*row 3, column 'y': 'NaN'"),
        (
            {"b.csv": TABLE.replace("-4", "big").replace(",9,1", ",9")},
            "row 3, column 'y': 'big'; row 7, column 'y'",
        ),
        ({"b.csv": TABLE.replace("-4", "1e40")}, r"bag '1' \(row 2\).*beyond the limit"),
        ({"b.csv": TABLE.replace("3,sea,7", "3,sky,7")}, "rows 5, 6: the labels of bag '3' differ"),
        ({"b.csv": TABLE.replace("\n2,", "\n,")}, "row 4: no bag is named"),
        ({"b.csv": TABLE.replace("bag,", "id,")}, "needs the columns 'image' and 'labels'.*'id', 'labels'"),
        ({"b.csv": "bag,labels\n1,a\n"}, "no feature columns"),
        ({"b.csv": "bag,labels,x\n1,a,2\n2,a,ok\n"}, "row 3, column 'x': 'ok'"),
        ({"b.csv": "bag,labels,x\n"}, "no bags"),
        ({"b.csv": MIL.replace("-4", "?")}, "row 2, column '4'"),
        ({"b.arff": ARFF.replace("-4", "?")}, r"b\.arff: row 11: instance 2, feature 'y': '\?'"),
        ({"b.arff": ARFF.replace("5,6", "5")}, "row 12: instance 1 has 1 values for 2 features"),
        ({"b.arff": ARFF.replace('"5,6"', '""')}, r"row 12\) is empty"),
        ({"b.arff": ARFF.replace('",0,1', '",0')}, "row 12: 3 values for 4 attributes"),
        ({"b.arff": ARFF.replace('",0,1', '",0,2')}, "row 12: the label 'sky' is '2'"),
        ({"b.arff": ARFF.replace('9,1"', "9,1")}, "row 13: a quote is never closed"),
        ({"b.arff": ARFF.replace('\n2,"', '\n1,"')}, "rows 11, 12: the id '1' is repeated"),
        ({"b.arff": ARFF.replace("relational", "string")}, "no relational attribute"),
        ({"b.arff": ARFF, "b.xml": XML.replace("sky", "sun")}, "labels of b.xml are not attributes: 'sun'"),
        ({"b.arff": ARFF, "b.xml": XML[:-3]}, r"b\.xml: not readable as XML"),
        ({"b.mat": b"MATLAB 7.3".ljust(124) + b"\0\2IM"}, "format 7.3"),
        ({"b.mat": matlab(data=cells(BAGS))[:-9]}, "damaged"),
        ({"b.mat": matlab(x=np.eye(2))}, "no cell array"),
        ({"b.mat": matlab(data=cells(BAGS), a=TARGETS, b=TARGETS)}, "any of a, b could be the targets"),
        ({"b.mat": matlab(data=cells([*BAGS, np.array([[1, np.nan]])]))}, "bag '4'.*instance 1, feature 2"),
        (COREL | {"blob_counts": "2\n1\n4\n"}, "blob_counts counts 7 blobs, blobs has 6"),
        (COREL | {"words": "sky\n"}, "document_words: row 1: a word beyond"),
        (COREL | {"blobs": BLOBS.replace("5 6", "5")}, "blobs: row 3 has 1 values, not 2"),
        (SAIAPR | {"wlist.txt": "2\tsky\n3\tsea"}, r"features\.txt: row 5: the label 1 is not in wlist"),
        (SAIAPR | {"features.txt": "1 1 nan 2"}, "row 1, column 3: 'nan'"),
    ],
)
def test_faults_are_named_with_their_place(files, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_bags(written(tmp_path, files))


def test_a_bag_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(bag_set, "MAX_BAG_INSTANCES", 2)
    with pytest.raises(InputError, match=r"bag '3' \(row 5\) has 3 instances; the limit is 2"):
        read_bags(written(tmp_path, {"b.csv": TABLE}))


def test_sheets_and_images_are_told_from_bags(tmp_path):
    assert layout_of(written(tmp_path, {"s.csv": 'Photos\n"Image";"Labels"\na.png;bag\n'})) == "sheet"
    assert layout_of(tmp_path) == layout_of(written(tmp_path, {"a.JPG": b""})) == "images"


SAMPLES = [*(SAME[name] for name in ("table", "arff", "saiapr")), COREL, {"m.csv": MIL}]
PIECES = st.sampled_from(
    [b"", *(bytes([c]) for c in b"\n\r,;'\"%{}\\|- 0?@\0\xff"), b"1e999", b"-99", "²".encode()]
)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("files", SAMPLES)
@settings(max_examples=80)
@given(data=st.data())
def test_any_damage_gives_valid_bags_or_our_error(files, data, tmp_path):
    check_damaged(files, data, tmp_path)


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=8)
@given(data=st.data())
def test_so_does_damage_to_a_matlab_file(data, tmp_path):
    check_damaged(SAME["matlab columns"], data, tmp_path)


def test_a_matlab_file_that_crashes_scipy_is_refused(tmp_path):
    # The type of the numbers, 9 for doubles, becomes one that the format does not have.
    content = matlab(data=cells(BAGS)).replace(b"\x09\0\0\0\x20", b"\0\0\0\0\x20")
    with pytest.raises(InputError, match=r"b\.mat: damaged"):
        read_bags(written(tmp_path, {"b.mat": content}))


def check_damaged(files, data, tmp_path):
    name = data.draw(st.sampled_from(sorted(files)))
    content = bytearray(files[name] if isinstance(files[name], bytes) else files[name].encode())
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(content)))
        content[at : at + data.draw(st.sampled_from([0, 1, 5, 999]))] = data.draw(PIECES)
    try:
        bags = read_bags(written(tmp_path, files | {name: bytes(content)}))
    except InputError as error:
        assert str(tmp_path) in str(error)
    else:
        assert np.isfinite(bags.instances).all()
        assert np.diff(bags.starts).min() > 0
        assert len(set(bags.ids)) == len(bags.labels) == len(bags.starts) - 1
        assert bags.starts[-1] == len(bags.instances)
