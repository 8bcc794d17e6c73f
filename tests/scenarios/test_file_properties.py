"""However a scenario file is saved or damaged, it reads the same or gets a message."""

from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from dail import InputError
from dail.scenarios.file import load_scenario
from dail.scenarios.keys import LearnerFile
from examples import EXPERT, LEARNER, write_scenario

VALUES = ["1", "-0.5", "nan", "true", '""', '"x"', "[]", "[1, 2]", '["a"]', "{}", "{ a = 1 }"]


@given(
    st.sampled_from(["", "\ufeff", "# Pushing\n", "```toml\n"]),
    st.sampled_from(["\n", "\r\n", "  \n\n", " # so\n"]),
    st.sampled_from(["=", "\t= ", "\N{NO-BREAK SPACE}= "]),
    st.permutations(LEARNER.split("\n")[2:]),
)
def test_any_way_of_saving_reads_the_same(tmp_path_factory, start, end, equals, lines):
    folder = tmp_path_factory.mktemp("scenario")
    clean = load_scenario(write_scenario(folder))
    text = end.join([*EXPERT.split("\n"), "[learner]", *lines]).replace(" = ", equals)
    clean.path.write_bytes((start + text).encode())
    assert load_scenario(clean.path) == clean


@given(
    st.dictionaries(
        st.sampled_from(list(LearnerFile.model_fields)), st.sampled_from(VALUES), max_size=2
    )
)
def test_any_value_is_kept_or_refused_in_words(tmp_path_factory, table):
    lines = "".join(f"{key} = {value}\n" for key, value in table.items())
    file = write_scenario(tmp_path_factory.mktemp("scenario"), f"{EXPERT}[learner]\n{lines}")
    with suppress(InputError):
        assert load_scenario(file).learner.model_fields_set == set(table)
