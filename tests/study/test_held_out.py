import pandas as pd

from skae.datasets import Corpus
from skae.study._held_out import check_ids, join


def test_a_test_corpus_is_compared_by_the_same_rule():
    columns = ["speaker", "label", "category"]
    train = Corpus(pd.DataFrame([["P01", "very sad", "ASD"]], columns=columns))
    test = Corpus(pd.DataFrame([["p1", "very_sad", "asd"], ["p10", "joy", "TD"]], columns=columns))
    assert join(train, test).table.to_numpy().tolist()[1:] == [
        ["p1 (test)", "very sad", "ASD"],
        ["p10", "joy", "TD"],
    ]
    [finding] = check_ids(train, test)
    assert "1 of the tested speakers have the id of a training speaker, such as p1." in str(finding)
