import csv
import io

from hypothesis import given, settings
from hypothesis import strategies as st

from nirscene.spreadsheet import csv_row


def test_only_text_that_would_run_is_changed():
    row = csv_row(["=1+1", "-5", -5, None, 'a "b", c', "half-open", "Küche"])
    assert row == '\'=1+1,\'-5,-5,,"a ""b"", c",half-open,Küche\r\n'


@settings(max_examples=200)
@given(st.lists(st.text('=+-@a ,;"\t\n', max_size=6), min_size=2, max_size=3))
def test_no_cell_is_a_formula_whichever_separator_the_spreadsheet_expects(names):
    for separator in ",;\t":
        for row in csv.reader(io.StringIO(csv_row(names), newline=""), delimiter=separator):
            assert not [cell for cell in row if cell.strip().startswith(tuple("=+-@"))]
