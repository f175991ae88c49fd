import pytest
from matplotlib import rc_context

from driftline.charts.style import plain
from driftline.plots.figures import check_figure_path, new_figure, save_figure


@pytest.mark.parametrize(
    ("name", "start"), [("a.png", b"\x89PNG"), ("a.SVG", b"<?xml"), ("a.pdf", b"%PDF")]
)
def test_the_suffix_chooses_the_format(tmp_path, name, start):
    save_figure(new_figure()[0], tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(
    ("name", "cause"), [("a.txt", "must end in"), ("a", "must end in"), ("no/a.png", "not exist")]
)
def test_a_path_that_cannot_be_written_is_refused(tmp_path, name, cause):
    with pytest.raises(ValueError, match=cause):
        check_figure_path(tmp_path / name)


def test_a_failure_to_draw_keeps_the_old_file(tmp_path):
    path = tmp_path / "a.svg"
    path.write_text("old")
    figure, (axes,) = new_figure()
    axes.set_title(r"$\broken{$")
    with pytest.raises(ValueError, match="broken"):
        save_figure(figure, path)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("text", [r"$\broken{$", "from $5 to $6", "_hidden", r"a\$b$"])
def test_users_text_is_drawn_as_written(tmp_path, text):
    figure, (axes,) = new_figure()
    axes.plot([0, 1], label=plain(text))
    axes.legend()
    with rc_context({"svg.fonttype": "none"}):
        save_figure(figure, tmp_path / "a.svg")
    assert f"{text}</text>" in (tmp_path / "a.svg").read_text(encoding="utf-8")


def test_control_characters_are_spelt_out():
    assert plain("a\x00\nb") == r"a\x00\nb"


def test_letters_that_the_font_lacks_raise_no_warning(tmp_path, recwarn):
    figure, (axes,) = new_figure()
    axes.set_title(plain("東京"))
    save_figure(figure, tmp_path / "figure.png")
    assert not recwarn.list
