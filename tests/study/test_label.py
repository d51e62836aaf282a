import io

import openpyxl
import pytest

from support.cart import running
from support.study import collect_lesion, exported, tamper

SHEET = "procedure,jar,histology\n1,1,adenoma\n1,007,HP\n2.0,a,normal\n2,B,TVA\n"
ALL = {"1-1": "adenoma", "1-2": "hyperplastic", "2-1": "normal", "2-2": "tubulovillous adenoma"}


@pytest.fixture
def label(ess, collected, tmp_path):
    def run(text, *options):
        (tmp_path / "sheet.csv").write_text(text)
        return ess("label", tmp_path / "sheet.csv", "--state-dir", collected, *options)

    return run


@pytest.fixture
def labels(ess, collected):
    def read():
        rows = exported(ess, collected).query("label != ''")
        return dict(zip(rows["lesion"].str.split("-p").str[1], rows["label"], strict=True))

    return read


def test_labels_reach_their_lesions_and_a_second_run_writes_nothing(label, labels, collected):
    assert label(SHEET, "--yes").code == 0
    assert labels() == ALL
    events = tamper(collected, "SELECT count(*) FROM events")
    assert "Already labelled so: 4 lesions" in label(SHEET, "--yes").out
    assert tamper(collected, "SELECT count(*) FROM events") == events


@pytest.mark.parametrize(("typed", "written"), [("", {}), ("n\n", {}), ("y\n", ALL)])
def test_the_plan_comes_first_and_needs_a_yes(label, labels, monkeypatch, typed, written):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    ran = label(SHEET)
    assert "procedure 1 (007), lesion 1, jar 1: adenoma" in ran.out
    assert (ran.code, labels()) == (0 if written else 1, written)


def test_codes_stay_text_and_all_that_is_unmatched_is_listed(label, labels):
    ran = label("procedure,jar,histology\n1,7,TA\n002,A,TA\n9,A,TA\n2,B,\n,,TA\n", "--yes")
    assert labels() == {}
    for line in (
        "row 2, procedure '1', jar '7': no lesion is in that jar; the procedure has '1', '007'",
        "row 3, procedure '002', jar 'A': the journal has no such procedure",
        "row 5, procedure '2', jar 'B': the histology is blank",
        "Rows that label nothing: 5",
        "Lesions left without a label: 4",
    ):
        assert line in ran.out


def test_the_majority_of_three_decides(label, labels):
    ran = label(
        "Procedure;Jar;Pathologist 1;Pathologist 2;Pathologist 3\n"
        "1;1;TA;hyperplastic;Tubular adenoma\n1;007;TA;HP;normal\n2;A;HP;TA;\n2;B;;HP;\n",
        "--yes",
    )
    assert labels() == {"1-1": "adenoma", "2-2": "hyperplastic"}
    assert "no majority among adenoma, hyperplastic, normal" in ran.out


def test_a_row_a_pathologist_votes_but_a_repeated_row_does_not(label, labels):
    rows = "1,1,x,TA\n1,1,y,HP\n1,1,z,HP\n2,A,x,TA\n2,A,x,TA\n2,A,y,HP\n2,B,x,TA\n2,B,x,HP\n"
    ran = label(f"procedure,jar,pathologist,histology\n{rows}", "--yes")
    assert labels() == {"1-1": "hyperplastic"}
    assert "the rows for this jar disagree" in ran.out


def test_a_later_sheet_amends_withdraws_and_leaves_the_rest(label, labels):
    label(SHEET, "--yes")
    ran = label("procedure,jar,path1,path2\n1,1,SSL,SSL\n1,007,HP,TA\n2,A,,\n", "--yes")
    assert "sessile serrated lesion (2 of 2), was adenoma" in ran.out
    assert labels() == {"1-1": "sessile serrated lesion", "2-1": "normal", "2-2": ALL["2-2"]}


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        (SHEET.replace("adenoma", "adenomma"), "row 2: 'adenomma' (did you mean 'adenoma'?)"),
        (SHEET.replace("HP", "HP?"), "row 3: 'HP?'"),
        ("procedure,jar,result\n1,1,TA\n", "--column"),
        ("procedure,jar,diagnosis,histology\n1,1,HP,TA\n", "unclear which"),
    ],
)
def test_an_unclear_sheet_writes_nothing(label, labels, sheet, message):
    ran = label(sheet, "--yes")
    assert (ran.code, labels()) == (2, {})
    assert message in ran.err


def test_a_named_column_is_the_one_that_counts(label, labels):
    label("procedure,jar,diagnosis,Final result\n1,1,HP,TA\n", "--yes", "--column", "final result")
    assert labels() == {"1-1": "adenoma"}


def test_patient_and_cart_are_cross_checked(label, labels):
    rows = "1,1,7,A,TA\n1,007,007,A,HP\n2,A,P2,B,HP\n2,B,p2,,TA\n2,B,,,HP\n"
    ran = label(f"procedure,jar,patient,cart,label\n{rows}", "--yes")
    assert labels() == {"1-2": "hyperplastic"}
    assert "its patient is '7', but the journal's is '007'" in ran.out


def test_a_workbook_keeps_its_zeros(ess, labels, collected, tmp_path):
    book = openpyxl.Workbook()
    for row in (["Pathology"], ["Procedure no", "Jar", "Histology"], [1, 7, "HP"], [1, 1, "TA"]):
        book.active.append(row)
    book.active["B3"].number_format = "000"
    book.save(tmp_path / "sheet.xlsx")
    ess("label", tmp_path / "sheet.xlsx", "--state-dir", collected, "--yes")
    assert labels() == {"1-1": "adenoma", "1-2": "hyperplastic"}


def test_no_correction_puts_a_label_on_another_lesion(ess, label, labels, collected):
    with running(collected, mode="collect") as cart:
        ask = cart.client.request
        label(SHEET, "--yes")
        ask("describe_lesion", procedure=2, lesion=1, jar="B")  # now two lesions share jar B
        assert labels() == {"1-1": "adenoma", "1-2": "hyperplastic"}
        assert "lesions 1, 2 share the jar" in label(SHEET, "--yes").out

        ask("describe_lesion", procedure=2, lesion=2, jar="A")  # the jars were swapped
        assert "2-1" not in labels()
        assert "lapse in procedure 2" in ess("export", "--state-dir", collected).err
        label(SHEET, "--yes")
        assert labels() == ALL | {"2-1": ALL["2-2"], "2-2": ALL["2-1"]}

        # Another polyp takes the number and the jar of one that was moved away.
        ask("move_lesions", procedure=2, lesions=[2], to_procedure=1)
        ask("move_lesions", procedure=1, lesions=[1], to_procedure=2)
        moved = ask("record", procedure=2)["lesions"][-1]["lesion"]
        ask("describe_lesion", procedure=2, lesion=moved, jar="A")
        assert labels() == {"1-2": "hyperplastic", "2-1": ALL["2-2"]}

        ask("confirm_patient", procedure=1, patient="008")
        assert labels() == {"2-1": ALL["2-2"]}

        cart.prepare("P3")  # and the daemon is none the worse for our writing
        assert collect_lesion(cart, "clear_neoplastic")[-1].final


@pytest.mark.parametrize(
    "sheet",
    [
        "procedure,jar,diagnosis,histology result\n1,1,HP,TA\n",
        "procedure,jar,histology,revised\n1,1,HP,TA\n1,007,HP,\n",
        "procedure,jar,pathologist 1,pathologist 2 (external),third\n1,1,HP,TA,TA\n",
    ],
)
def test_a_column_of_histology_is_never_passed_over(label, labels, sheet):
    ran = label(sheet, "--yes")
    assert (ran.code, labels()) == (2, {})
    assert "unclear which" in ran.err


@pytest.mark.parametrize(
    "sheet",
    [
        "procedure,jar,pathologist,histology\n1,1,reader {n},{word}\n",
        "procedure,jar,pathologist_{n}\n1,1,{word}\n",
    ],
)
@pytest.mark.parametrize("words", [("TA", "TA", "HP"), ("HP", "TA", "TA"), ("TA", "HP", "TA")])
def test_pathologists_who_send_their_sheets_apart_still_vote(label, labels, sheet, words):
    for n, word in enumerate(words, 1):
        assert label(sheet.format(n=n, word=word), "--yes").code == 0
        if n == 2:
            assert labels() == ({"1-1": "adenoma"} if words[0] == words[1] else {})
    assert labels() == {"1-1": "adenoma"}
    label("procedure,jar,histology\n1,1,SSL\n", "--yes")
    assert labels() == {"1-1": "sessile serrated lesion"}
