"""MultiWOZ's schema, which the town shares."""

from importlib import resources

import yaml

from backchannel.data.ontology import Ontology
from backchannel.data.problems import Problems
from backchannel.data.schema import Schema

# Every command reads this file, and libyaml's loader takes a tenth of the time.
_LOADER = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader
_TEXT = resources.files("backchannel.data").joinpath("multiwoz.yaml").read_text("utf-8")

MULTIWOZ = Ontology(Schema.model_validate(yaml.load(_TEXT, _LOADER)), Problems("multiwoz.yaml"))
