import pytest

import vcebench
from support import stored, write_suite


@pytest.fixture
def roles(tmp_path):
    return vcebench.split_ids(write_suite(tmp_path)).groupby("role")["id"].agg(list)


def test_a_file_of_ids_is_a_budget_that_goes_by_its_count(tmp_path, roles, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "anna.txt").write_text(
        "".join(f"images/{n}.png\n" for n in roles["labelled"][::-1])
    )
    (tmp_path / "bert.txt").write_text("\n".join(roles["unlabelled"][:8]))
    overrides = {
        "budgets": [8, "anna.txt", "bert.txt", "all"],
        "comparisons": [{"budget": "bert.txt", "against": {"budget": "anna.txt"}}],
    }
    results = vcebench.run(write_suite(tmp_path), run := tmp_path / "run", overrides=overrides)
    assert list(results["budget"]) == ["8", "8 listed", "8 listed #2", "all"]
    assert results["cell"][0] == results["cell"][1]
    assert len(list(run.glob("trainings/*"))) == 3
    ids = stored(run, results["cell"][2], "ids.json")
    assert ids["labelled"] == roles["unlabelled"][:8]
    assert sorted(ids["unlabelled"]) == sorted(roles["labelled"] + roles["unlabelled"][8:])
    texts = [vcebench.report(run, format=kind) for kind in ("md", "html", "csv", "latex")]
    assert "Not ranked with" not in texts[0]
    for text in (*texts, (run / "run.json").read_text(), (run / "results.csv").read_text()):
        assert "anna" not in text
        assert "bert" not in text


def test_a_list_may_name_training_frames_only(tmp_path, roles):
    suite = write_suite(tmp_path, budgets=["list.txt"])
    with pytest.raises(vcebench.InputError, match=r"list.txt: a list is a text file"):
        vcebench.split_ids(suite)
    for line, cause in ((roles["test"][0], "is held out"), ("nobody", "matches no frame")):
        (tmp_path / "list.txt").write_text(f"{roles['labelled'][0]}\n{line}")
        with pytest.raises(vcebench.InputError, match=f"'{line}' {cause}"):
            vcebench.split_ids(suite)
