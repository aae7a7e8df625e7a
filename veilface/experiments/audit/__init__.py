"""`veilface audit`: attacks on templates that it makes itself, under veilface and the schemes in the literature."""

from veilface.experiments.audit.run import audit
from veilface.experiments.audit.schemes.scheme import RecordKey, Scheme

__all__ = ["RecordKey", "Scheme", "audit"]
