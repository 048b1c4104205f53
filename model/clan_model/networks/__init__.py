"""The towers, banks, heads and recognisers, in torch."""

from clan_model.networks.ambient import AmbientDesign, AmbientNetwork
from clan_model.networks.augmentations import AUGMENTATIONS, PAPER_AUGMENTATIONS, FreshChance, crop
from clan_model.networks.bank import GROUP, Bank
from clan_model.networks.features import MINUTES, MinuteSplitter, Parts, day_harmonics
from clan_model.networks.head import ActivityHead
from clan_model.networks.hourly_ceiling import SLOTS, HourlyCeiling, slot_of
from clan_model.networks.impacts import ImpactDesign, concern_votes, find_impacts
from clan_model.networks.inputs import input_for
from clan_model.networks.inputs.base import InputLayer, ScaledInput, deviation
from clan_model.networks.inputs.crowdsensing import CrowdsensingInput
from clan_model.networks.inputs.wearable import WearableInput
from clan_model.networks.minute_towers import MinuteTower
from clan_model.networks.paper import PaperBranch, PaperDesign, PaperNetwork, standardised
from clan_model.networks.recognisers import RecogniserDesign
from clan_model.networks.recognisers.base import Labelled, Recogniser, SequenceRecogniser
from clan_model.networks.recognisers.forest import Forest, ForestSize
from clan_model.networks.recognisers.lstm import LstmDesign
from clan_model.networks.recognisers.mlstm_fcn import MlstmFcnDesign
from clan_model.networks.recognisers.multiview import Multiview, MultiviewDesign
from clan_model.networks.recognisers.transformer import Transformer, TransformerDesign
from clan_model.networks.recognisers.triplet import Triplet, TripletDesign, lengths_of
from clan_model.networks.recognisers.warping import neighbour_votes, shortened, warping_distances
from clan_model.networks.sampled import SampledDesign, SampledNetwork, tumble_spotter
from clan_model.networks.towers import DOMAINS, ConvTower, Domain, HeadedTower, PaperTower, Tower, Towers
from clan_model.networks.verdict import Shape

__all__ = [
    "AUGMENTATIONS",
    "DOMAINS",
    "GROUP",
    "MINUTES",
    "PAPER_AUGMENTATIONS",
    "SLOTS",
    "ActivityHead",
    "AmbientDesign",
    "AmbientNetwork",
    "Bank",
    "ConvTower",
    "CrowdsensingInput",
    "Domain",
    "Forest",
    "ForestSize",
    "FreshChance",
    "HeadedTower",
    "HourlyCeiling",
    "ImpactDesign",
    "InputLayer",
    "Labelled",
    "LstmDesign",
    "MinuteSplitter",
    "MinuteTower",
    "MlstmFcnDesign",
    "Multiview",
    "MultiviewDesign",
    "PaperBranch",
    "PaperDesign",
    "PaperNetwork",
    "PaperTower",
    "Parts",
    "Recogniser",
    "RecogniserDesign",
    "SampledDesign",
    "SampledNetwork",
    "ScaledInput",
    "SequenceRecogniser",
    "Shape",
    "Tower",
    "Towers",
    "Transformer",
    "TransformerDesign",
    "Triplet",
    "TripletDesign",
    "WearableInput",
    "concern_votes",
    "crop",
    "day_harmonics",
    "deviation",
    "find_impacts",
    "input_for",
    "lengths_of",
    "neighbour_votes",
    "shortened",
    "slot_of",
    "standardised",
    "tumble_spotter",
    "warping_distances",
]
