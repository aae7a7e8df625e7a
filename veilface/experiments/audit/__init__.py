"""`veilface audit`: attacks templates that it makes itself, under veilface and other schemes."""

from veilface.experiments.audit.run import audit
from veilface.experiments.audit.schemes.scheme import RecordKey, Scheme

__all__ = ["RecordKey", "Scheme", "audit"]
