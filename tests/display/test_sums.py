"""What the printed, HTML and drawn views say about floors, strands, anchors and channels."""

import html
import re
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.patches import PathPatch
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal

from protoseq.display.parts.layout import gallery_rows
from tests.support import records


def drawn(ax):
    return "\n".join(text.get_text() for text in ax.figure.findobj(Text))


def words_of(markup):
    return html.unescape(re.sub("<[^>]*>", "", markup))


def views(explanation):
    return [repr(explanation), words_of(explanation.to_html()), drawn(explanation.plot())]


def test_the_printed_sum_is_complete_and_can_be_checked():
    assert repr(records.review()).splitlines()[1:] == [
        "  a [waste of money +3.0] but [nice -0.8] screen and it [broke +0.6]",
        "   +3.00  'waste of money' is 0.80 like prototype 0 (class bad), 'waste of cash'; "
        "floor 0.20, weight +5.00",
        "   +0.60  'broke' is 0.80 like prototype 3 (class bad), 'broken'; "
        "floor 0.20, weight +1.00",
        "   -0.80  'nice' is 0.90 like prototype 1 (class good), 'great'; floor 0.50, weight -2.00",
        "   +0.00  1 match for neither bad nor good",
        "   +0.40  baseline, when nothing matches",
        "=  +3.20  margin of bad over good",
    ]


def test_fewer_matches_leave_the_sum_whole():
    explanation = records.review()
    widths = np.array([bar.get_width() for bar in explanation.plot(top=1).patches])
    assert_allclose(widths / widths[-1] * 3.2, [3, -0.8, 0.6, 0, 0.4, 3.2], atol=1e-9)
    words = words_of(explanation.to_html(top=1))
    assert "1 other match+0.60" in words
    assert "(similarity 0.80 \u2212 floor 0.20) \u00d7 weight +5.00" in words
    assert "support 30%, precision 95%" in words
    assert "refund" not in words


@pytest.mark.parametrize("text", ["", "zzz qqq"])
def test_a_case_that_matches_nothing_says_so(text):
    for view in views(records.review({}, text)):
        assert "No prototype matches this case." in view
        assert "baseline" in view
        assert "prototype 0" not in view


def test_each_predicted_label_gets_a_sum():
    for view in views(records.tagged_review()):
        assert re.findall(r"logit of (anger|grief|joy)", view) == ["grief", "anger"]
        assert all(total in view for total in ("+3.80", "+1.00"))


def test_doubt_and_a_wrappers_change_are_in_every_view():
    for view in views(replace(records.review(), _doubt="it is odd", _remark="It was moved.")):
        assert "Unfamiliar input: it is odd." in view
        assert "It was moved." in view


def test_a_reverse_match_is_shown_in_its_prototypes_direction_with_no_shift():
    explanation = records.binding_site()
    assert "'GTGAAC' at [4:10] on strand - is 1.00 like" in repr(explanation)
    assert "on strand -GTGAACGTAAAC" in words_of(explanation.to_html())
    assert all("anchored at 10 to 14" in view for view in views(explanation))
    pair = explanation.plot().child_axes[1]
    columns = [(text.get_position()[0], text.get_text()) for text in pair.texts]
    assert columns == [*enumerate("GTAAAC", start=1), *enumerate("GTGAAC", start=1)]


def test_a_logos_letters_are_as_tall_as_their_bits():
    ax = records.binding_site().prototypes[0].plot()
    boxes = [p.get_path().get_extents() for p in ax.patches if isinstance(p, PathPatch)]
    heads = [max((b.y1 for b in boxes if b.x0 < x < b.x1), default=0) for x in range(1, 7)]
    bits = 2 + 0.91 * np.log2(0.91) + 0.09 * np.log2(0.03)
    assert_allclose(heads, [bits, bits, 0, bits, bits, bits], atol=1e-3)


def test_only_the_channels_that_are_read_are_drawn_with_the_anchor():
    explanation = records.recording()
    whole, first, second = explanation.plot().child_axes
    assert [t.get_text() for t in whole.get_yticklabels()] == ["sensor 3", "sensor 4", "sensor 10"]
    assert [24.5, 59.5] in [list(line.get_xdata()) for line in whole.lines]
    assert first.get_ylabel() == "sensor 10"
    assert_array_equal(first.lines[0].get_ydata(), explanation.case.values[10, 30:50])
    assert len(second.lines) == 4
    assert "sensor 0" not in explanation.to_html()
    assert len(explanation.prototypes[0].plot().lines) == 1
    assert whole.get_xlabel().endswith("3 of 12 channels are drawn")


def test_a_printed_list_of_prototypes_names_their_channels():
    case = records.recording()
    named = replace(case.prototypes, channel_names=case.case.channel_names)
    assert "channel sensor 10" in repr(named) and "channels sensor 3, sensor 4" in repr(named)


def test_galleries_rank_by_worth_from_the_floor_times_support():
    items = [
        records.prototype("high floor", "a", [10, 0], floor=0.9, support=0.5),
        records.prototype("rare", "a", [8, 0], support=0.01),
        records.prototype("typical", "a", [2, 0], support=0.5, precision=0.9),
    ]
    own = records.prototypes(items, ["a", "b"])
    ((_, numbers, worth),) = gallery_rows(own, 3, None)
    assert numbers == [2, 0, 1]
    assert_allclose(worth, [1, 8, 2])
    for view in (drawn(own.plot()), own._repr_html_(), repr(own)):
        assert "support 50%, precision 90%" in view
