from ._evaluate import evaluate_corpus as evaluate_corpus
from ._label import label_files as label_files
from ._measure import measure_corpus as measure_corpus
from ._model import ModelOptions as ModelOptions
from ._result import CorpusEvaluation as CorpusEvaluation
from ._train import Training as Training
from ._train import train_on_corpus as train_on_corpus
from ._turns import sort_turns as sort_turns
