"""A maker's table of modulus and loss factor, from a text file."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dashpot as dp
from dashpot._files.tables.modulus import read_modulus_table

HZ, STORAGE, ETA = np.array([[1, 10, 100], [3.33, 3.72, 4.62], [0.06, 0.118, 0.206]])
LOSS, OMEGA, ROOM = STORAGE * ETA, 2 * np.pi * HZ, np.array([22.9, 23.0, 23.1])
NAMES = "Frequency (Hz),Storage modulus (MPa),Tan delta"


def written(folder, header, *columns, separator=","):
    rows = (separator.join(f"{x:.12f}" for x in row) for row in zip(*columns, strict=True))
    path = folder / "rubber.csv"
    path.write_text("\n".join([header, *rows]) + "\n", encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("header", "columns", "unit"),
    [
        (NAMES, (HZ, STORAGE, ETA), "MPa"),
        ("frequency_hz,storage,loss_factor", (HZ, STORAGE, ETA), ""),
        ("f [kHz],E′ [N/mm²],tan δ [-]", (HZ / 1e3, STORAGE, ETA), "N/mm2"),
        ("Hz,K' (N/mm),Loss factor (%)", (HZ, STORAGE, 100 * ETA), "N/mm"),
        ("ω,G'/Pa,G″/Pa", (OMEGA, STORAGE, LOSS), "Pa"),
        ("Freq. (rad/s),E' in MPa,E\" in kPa", (OMEGA, STORAGE, 1e3 * LOSS), "MPa"),
        ("eta,Shear storage modulus G' at 20 °C (psi),Frequency", (ETA, STORAGE, HZ), "psi"),
        ("# Moduli in GPa\nReduced frequency,E',Tan(delta)", (HZ, STORAGE, ETA), "GPa"),
        ("Frequency sweep,23,C\nf,Storage,η\nkHz,MPa,%", (HZ / 1e3, STORAGE, 100 * ETA), "MPa"),
        (NAMES + "\nHz,MPa,-", (HZ[::-1], STORAGE[::-1], ETA[::-1]), "MPa"),
        (
            "Storage modulus,Loss modulus,Tan(delta),Angular frequency,Temperature,Frequency,η*\n"
            "Pa,Pa,,rad/s,°C,Hz,Pa.s",
            (STORAGE, LOSS, ETA, OMEGA, ROOM, HZ, LOSS / OMEGA),
            "Pa",
        ),
        ("Frequency,Storage modulus,Loss factor\nkHz,MPa,", (HZ / 1e3, STORAGE, ETA), "MPa"),
        ("Frequency,Storage modulus,Loss factor\nrad/s,,", (OMEGA, STORAGE, ETA), ""),
    ],
)
def test_headers_as_makers_write_them(tmp_path, header, columns, unit):
    table = read_modulus_table(written(tmp_path, header, *columns))
    assert_allclose([table.frequency_hz, table.storage, table.loss_factor], [HZ, STORAGE, ETA])
    assert table.unit == unit


@pytest.mark.parametrize(
    ("header", "columns", "clue"),
    [
        ("", (HZ, STORAGE, ETA), "no row names each of the 3 columns"),
        ("f,E*,tan d", (HZ, STORAGE, ETA), "no column is named as the storage"),
        ("f,E',phase (deg)", (HZ, STORAGE, ETA), "no column is named as the loss"),
        ("f (mHz),E',tan d", (HZ, STORAGE, ETA), "'mHz' is no unit"),
        ("log frequency,E',tan d", (HZ, STORAGE, ETA), "'log' is no unit"),
        ("f,E' (10^6 Pa),tan d", (HZ, STORAGE, ETA), "no unit that is known"),
        ("omega (Hz),E',tan d", (HZ, STORAGE, ETA), "'Hz' is no unit"),
        ("# in rad/s\nf,E',tan d", (HZ, STORAGE, ETA), "speak of rad/s"),
        ("f,E' (MPa),E'' (N/mm)", (HZ, STORAGE, LOSS), "units of the same kind"),
        ("f,E',E'',tan d", (HZ, STORAGE, LOSS, 100 * ETA), "line 2: .*loss factor 6, but"),
        ("f,E',tan d", (HZ, STORAGE, -ETA), "line 2: .*feed energy in"),
        ("f,E',tan d", (HZ, 0 * STORAGE, ETA), "line 2: .*above 0"),
        ("f,omega,E',tan d", (HZ, HZ, STORAGE, ETA), "other frequencies"),
        ("T (°C),f,E',tan d", (HZ, HZ, STORAGE, ETA), "runs from 1 to 100.*one temperature"),
        ("f,E',tan d", ([1, 10, 1], STORAGE, ETA), "several temperatures"),
        ("f,E' 0°C,E' 20°C,tan d", (HZ, STORAGE, STORAGE, ETA), "one temperature"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, header, columns, clue):
    with pytest.raises(dp.FileFormatError, match=f"rubber.csv.*{clue}"):
        read_modulus_table(written(tmp_path, header, *columns))


def test_a_modulus_with_a_unit_needs_a_scale(tmp_path):
    written(tmp_path, NAMES.replace(",", ";"), HZ, STORAGE, ETA, separator=";")
    path = tmp_path / "model.toml"
    text = '[matrices]\nM = [1]\nK = 0\n[[material]]\nK = [0.1]\ntype = "table"\n'
    path.write_text(text := text + 'file = "rubber.csv"\n')
    with pytest.raises(dp.FileFormatError, match=r"in MPa.*Add scale.* 1e\+06 for Pa"):
        dp.load(path)
    path.write_text(text + "scale = 1e6")
    law = dp.load(path).materials[0].modulus
    assert_allclose(law(1j * OMEGA), 1e6 * (STORAGE + 1j * LOSS), rtol=0.01)
