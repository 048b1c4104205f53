"""Recognisers name the activity in a window, in place of a network's own head."""

from clan_model.recognisers.lstm import LstmDesign
from clan_model.recognisers.mlstm_fcn import MlstmFcnDesign
from clan_model.recognisers.multiview import MultiviewDesign
from clan_model.recognisers.transformer import TransformerDesign
from clan_model.recognisers.triplet import TripletDesign

RecogniserDesign = TransformerDesign | LstmDesign | TripletDesign | MultiviewDesign | MlstmFcnDesign
