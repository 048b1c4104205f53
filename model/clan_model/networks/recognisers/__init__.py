"""Recognisers name the activity in a window, in place of a network's own head."""

from clan_model.networks.recognisers.lstm import LstmDesign
from clan_model.networks.recognisers.mlstm_fcn import MlstmFcnDesign
from clan_model.networks.recognisers.multiview import MultiviewDesign
from clan_model.networks.recognisers.transformer import TransformerDesign
from clan_model.networks.recognisers.triplet import TripletDesign

RecogniserDesign = TransformerDesign | LstmDesign | TripletDesign | MultiviewDesign | MlstmFcnDesign
