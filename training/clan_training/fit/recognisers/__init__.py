"""How each recogniser learns, behind one interface."""

from collections.abc import Callable

from clan_training.fit.config import LabellerConfig
from clan_training.fit.recognisers.lstm import learn_lstm
from clan_training.fit.recognisers.multiview import learn_multiview
from clan_training.fit.recognisers.supervised import learn_mlstm_fcn
from clan_training.fit.recognisers.training_set import Learnt, TrainingSet
from clan_training.fit.recognisers.transformer import learn_transformer
from clan_training.fit.recognisers.triplet import learn_triplet
from clan_training.progress import Progress

LEARNERS: dict[str, Callable[[TrainingSet, LabellerConfig, Progress], Learnt]] = {
    "transformer": learn_transformer,
    "lstm": learn_lstm,
    "triplet": learn_triplet,
    "multiview": learn_multiview,
    "mlstm-fcn": learn_mlstm_fcn,
}
