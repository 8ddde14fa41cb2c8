"""The kernels of learning vector quantisation. They run on the CPU whatever backend is configured."""

from .cpu.serial import Codebook, Glvq, Lvq1, Lvq3, Olvq1, Rule, Schedule, teach

__all__ = ["Codebook", "Glvq", "Lvq1", "Lvq3", "Olvq1", "Rule", "Schedule", "teach"]
