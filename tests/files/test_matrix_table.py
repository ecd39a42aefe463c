import warnings

import numpy as np
import pytest

from dashpot import DashpotWarning, FileFormatError, load, read_matrix
from dashpot._files.matrices import formats
from dashpot._files.text import opened

K = [[4.5, -1, 0], [-1, 3, -2], [0, -2, 2]]
PLAIN = "4.5,-1,0\n-1,3,-2\n0,-2,2\n"
LABELLED = ",a,b,c\na,4.5,-1,0\nb,-1,3,-2\nc,0,-2,2\n"
ROWS = LABELLED.partition("\n")[2]
SCRIPT = "% Model\nK = [4.5, -1, 0 % first\n -1 3 ...\n -2; 0 -2 .2d1];\n"


def numbered(text):
    return text.translate(str.maketrans("abc", "123"))


def german(text):
    return text.replace(",", ";").replace(".", ",")


def read_matrices(path):
    """Unlike read_matrix, this shows the labels, also of a matrix that no System would take."""
    with opened(path) as file:
        return formats.read_matrices(file)


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "K.txt").write_bytes(text.encode(encoding))
        return tmp_path / "K.txt"

    return save


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        (PLAIN, ""),
        (german(PLAIN), ""),
        ("Stiffness of frame\n\n# N/m\n" + PLAIN.replace(",", "  ").replace("\n", "\n\n"), ""),
        (PLAIN.replace("4.5", "0.45D+01").replace("3", "0.3+01"), ""),
        ("K1,K2,K3\n" + PLAIN, ""),
        ("0,1,2\n" + PLAIN, ""),
        ("Frame\n1;2;3\n" + german(PLAIN), ""),
        ("a,b,c\n" + PLAIN, "abc"),
        (LABELLED, "abc"),
        (ROWS, "abc"),
        ("Frame 3\nDOF" + LABELLED, "abc"),
        ("Frame;;;\n;;;\n" + german(LABELLED), "abc"),
        (german(LABELLED).replace(";", "\t"), "abc"),
        (german(LABELLED).replace(";", " "), "abc"),
        (LABELLED.replace(",", "   "), "abc"),
        (LABELLED.replace("a", '"a"').replace("c", '"c"'), "abc"),
        ("".join(f",{line},\n" for line in LABELLED.split()), "abc"),
        (",c,b,a\na,0,-1,4.5\nb,-2,3,-1\nc,2,-2,0\n", "abc"),
        (numbered(LABELLED), "123"),
        (numbered("DOF" + LABELLED), "123"),
        (numbered(LABELLED).replace(",", " "), "123"),
        ("4.5\n-1 3\n0 -2 2\n", ""),
        ("4,5;;\n-1;3;\n0;-2;2\n", ""),
        ("4.5,-1,0\n,3,-2\n,,2\n", ""),
        (",a,b,c\na,4.5,,\nb,-1,3,\nc,0,-2,2\n", "abc"),
        (",a,b,c\na,4.5,-1,0\nb,,3,-2\nc,,,2\n", "abc"),
        (SCRIPT, ""),
        ("[4.5 -1 0; -1 3 -2; 0 -2 2]", ""),
        (str(np.array(K)), ""),
        (str(K), ""),
    ],
)
@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_saved_forms_give_the_same_matrix(saved, text, labels, encoding, end):
    (matrix,) = read_matrices(saved(text.replace("\n", end), encoding))
    assert (matrix.array.tolist(), matrix.labels) == (K, tuple(labels) or None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN.replace("3,", ""), "line 2: this row has 2"),
        (PLAIN.replace("3", ""), "line 2: a cell is empty"),
        (PLAIN.replace("4.5", ""), "line 1: a cell is empty"),
        (PLAIN.replace("4.5", "NaN"), "line 1: .* not a row of finite numbers"),
        ("#REF!,1,2\n1,5.0,3\n2,3,6\n", "line 1: .* not a row of finite numbers"),
        (LABELLED.replace("\n", ",checked\n"), "line 4: .* first cell may be a word"),
        ("0,1,2\n4.5,-1.0,0.0\n-1.0,3.0,-2.0\n", "line 1: .* only 2 rows follow"),
        (PLAIN[:-3], "line 3: the last row has 2"),
        (LABELLED.replace("3,", ""), "line 3: this row has 2"),
        (LABELLED.replace("4.5", "4.S"), "labelled rows|line 2"),
        (LABELLED.replace("\nb", "\nd"), "'d' labels a row, but no column"),
        (LABELLED.replace("b", "a"), "'a' is repeated"),
        (numbered("0" + LABELLED), "number the DOFs"),
        ("K =\n\n   1.0e+03 *\n\n  2.0 1.0\n  1.0 2.0\n", "line 3.*MATLAB display"),
        ("K = 1e3*[1 0; 0 1];", "no factors"),
        ("K = [1 2; 0 1]';", "no factors"),
        (SCRIPT + "K(1,1) = 5;\n", "line 5"),
        (SCRIPT.replace("0 -2 .2", ".2"), "line 4: this row has 1"),
        ("K = [1.5+2 0; 0 1]", "'1.5\\+2' is not a number"),
    ],
)
def test_faults_are_named(saved, text, message):
    with pytest.raises(FileFormatError, match=message):
        read_matrix(saved(text))


@pytest.mark.parametrize(
    ("above", "labels"),
    [
        ("0,1", None),
        ("Two carts, second try", None),
        ("Tower,rev 2", None),
        ("cart,bob", ("cart", "bob")),
        ("floor 1,floor 2", ("floor 1", "floor 2")),
    ],
)
def test_two_cells_above_two_columns(saved, above, labels):
    (matrix,) = read_matrices(saved(f"{above}\n3,-1\n-1,1\n"))
    assert (matrix.array.tolist(), matrix.labels) == ([[3, -1], [-1, 1]], labels)


def test_counting_rows_that_are_values(saved):
    assert read_matrix(saved("0 1\n2 3\n4 5\n")).shape == (3, 2)
    assert read_matrix(saved("1,2\n2,5.5\n")).tolist() == [[1, 2], [2, 5.5]]


def test_numbered_rows_are_no_list_of_entries(saved):
    assert read_matrix(saved(",1,2\n1,2,2\n2,2,5\n")).tolist() == [[2, 2], [2, 5]]


def test_a_half_of_zeros_is_kept_with_a_warning(saved):
    with pytest.warns(DashpotWarning, match="above the diagonal is zero"):
        assert read_matrix(saved("2.0,0\n-1,2\n")).tolist() == [[2, 0], [-1, 2]]


def test_a_script_holds_a_whole_model(saved):
    assert load(saved(SCRIPT + "n = 3;\nM = [1 0 0; 0 2 0; 0 0 3]\n")).K.tolist() == K


@pytest.mark.parametrize("separator", ",; \t")
def test_round_trip(tmp_path, separator):
    rng = np.random.default_rng(0)
    for size in range(1, 9):
        matrix = rng.normal(size=(size, size)) * 10.0 ** rng.integers(-200, 200, (size, size))
        np.savetxt(tmp_path / "K.csv", matrix, delimiter=separator)
        np.testing.assert_array_equal(read_matrix(tmp_path / "K.csv"), matrix)


@pytest.mark.parametrize("whole", [PLAIN, german(LABELLED), SCRIPT, "4.5\n-1 3\n0 -2 2\n"])
def test_damage_gives_a_matrix_or_a_format_error(saved, whole):
    rng = np.random.default_rng(1)
    texts = [whole[:length] for length in range(len(whole))]
    for at in rng.integers(len(whole), size=300):
        texts.append(whole[:at] + rng.choice(list(',;|\t\n "[]#.-e1x\0')) + whole[at + 1 :])
    for text in texts:
        try:
            with warnings.catch_warnings(action="ignore", category=DashpotWarning):
                assert all(matrix.array.ndim == 2 for matrix in read_matrices(saved(text)))
        except FileFormatError as error:
            assert "K.txt" in str(error)
