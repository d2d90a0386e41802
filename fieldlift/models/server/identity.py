"""Which model is behind a server, as its answers say. A run may have only one."""

from collections.abc import Mapping

from fieldlift.config.model_settings import ModelSettings
from fieldlift.models.server.failures import ServerError

# An answer's fields that name the model, with the setting that pins each. `system_fingerprint` is not one: on
# OpenAI it names the serving set-up, and differs between one snapshot's replies within a minute.
PINS = {"model": "served_model", "provider": "served_provider"}
FINGERPRINT = "system_fingerprint"
FIELDS = (*PINS, FINGERPRINT)
FINGERPRINTS_KEPT = 5
ADVICE = {
    "model": "Serve the earlier model to resume, or start a new run with a --model that names one version.",
    "provider": "Providers differ in quantisation, so start a new run that allows only one. On OpenRouter, "
    """add `--request 'provider={"only": ["NAME"]}'`.""",
}


class ModelChanged(ServerError):
    """An answer came from another model than the run's earlier answers."""

    def __str__(self) -> str:
        return self.cause


class Identity:
    """With `pinned`, answers must match those of the run's start. They must always match each other."""

    def __init__(self, settings: ModelSettings, pinned: bool) -> None:
        self.facts: dict[str, str] = {}
        self._settings = settings
        self._expected = {field: getattr(settings, name) if pinned else None for field, name in PINS.items()}
        self._fingerprints: set[str] = set()

    def check(self, named: Mapping[str, str]) -> None:
        """`named` has those of FIELDS that one answer gave."""
        for field in PINS:
            if field not in named:
                continue
            expected = self._expected[field] or named[field]
            if named[field].casefold() != expected.casefold():
                raise ModelChanged(
                    f"The {field} behind the server changed from {expected} to {named[field]}, so the run "
                    f"stops. No answer from {named[field]} was logged. {ADVICE[field]} If a config file sets "
                    f"{PINS[field]}, remove that for a new run."
                )
            self._expected[field] = self.facts[f"served {field}"] = expected
        if FINGERPRINT in named and len(self._fingerprints) < FINGERPRINTS_KEPT:
            self._fingerprints.add(named[FINGERPRINT])
            self.facts["server fingerprint"] = ", ".join(sorted(self._fingerprints))

    def new_pins(self) -> dict[str, str]:
        """Return the settings that tie a run to the model that has answered, apart from any that it has."""
        seen = {PINS[field]: value for field, value in self._expected.items() if value}
        return {name: value for name, value in seen.items() if getattr(self._settings, name) is None}
