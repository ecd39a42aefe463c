"""Short files, whose encoding statistics cannot tell, keep their labels."""

import codecs

import pytest

import dashpot as dp

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
WESTERN = ["Träger", "µ", "m/s²", "°C", "é", "Süd–Ost", "€"]
CASES = [(label, encoding) for label in WESTERN for encoding in [*UNICODE, "cp1252"]]
CASES += [(label, encoding) for label in ["θ", "Этаж", "層"] for encoding in UNICODE]
MODEL = "[matrices]\nM = [1]\nK = [4]\n"


@pytest.fixture
def saved(tmp_path):
    def write(content):
        (tmp_path / "file").write_bytes(content)
        return tmp_path / "file"

    return write


@pytest.mark.parametrize("end", ["", "\n"], ids=["", "one byte more"])
@pytest.mark.parametrize(("label", "encoding"), CASES)
def test_labels_survive(saved, label, encoding, end):
    model = saved(f'dofs = ["{label}"]\n{MODEL}{end}'.encode(encoding))
    assert dp.load(model).dofs == (label,)
    table = saved(f",{label},b\n{label},2,-1\nb,-1,2\n{end}".encode(encoding))
    assert dp.read_system(M="identity", K=table).dofs == (label, "b")


@pytest.mark.parametrize("encoding", [*UNICODE, "cp1252"])
@pytest.mark.parametrize(("typed", "unit"), [("m/s²", "m/s2"), ("µm/s²", "um/s2")])
def test_units_survive(saved, typed, unit, encoding):
    path = saved(f"t;a ({typed})\r\n0;1,5\r\n0,1;2\r\n".encode(encoding))
    assert dp.read_record(path).unit == unit


@pytest.mark.parametrize(
    "comment",
    [
        "# Tür".encode("cp850"),
        "# 剛性、質量".encode("shift_jis"),
        codecs.BOM_UTF8 + "# Tür".encode("cp1252"),
        b"# coding: utf-16",
    ],
)
def test_a_comment_in_any_code_page_is_harmless(saved, comment):
    assert dp.load(saved(comment + b"\n" + MODEL.encode())).K.tolist() == [[4]]


def test_one_letter_at_the_end_of_a_long_file_decides(saved):
    content = ("# a long comment\n" * 50_000 + f'title = "Träger"\n{MODEL}').encode("cp1252")
    assert dp.load(saved(content)).title == "Träger"


def test_text_cut_inside_a_character_is_refused(saved):
    with pytest.raises(dp.FileFormatError, match=r"file: .*utf-16.*cut short"):
        dp.load(saved(MODEL.encode("utf-16")[:-1]))
