"""Choose the class that plays a delivery run. The traits world has its own keys, defaults and version."""

from fieldlift.envs.delivery.environment import Delivery
from fieldlift.envs.delivery.settings import DeliverySettings
from fieldlift.envs.delivery.traits import TraitsDelivery
from fieldlift.envs.profile import Profile


class AnyDelivery(Delivery):
    """A simulated courier finds its way through buildings that follow hidden rules."""

    def __new__(cls, seed: int, settings: DeliverySettings) -> Delivery:  # type: ignore[misc]
        return _chosen(settings)(seed, settings)

    @classmethod
    def profile(cls, settings: DeliverySettings) -> Profile:
        return _chosen(settings).profile(settings)

    @classmethod
    def check_settings(cls, settings: DeliverySettings) -> None:
        _chosen(settings).check_settings(settings)


def _chosen(settings: DeliverySettings) -> type[Delivery]:
    return TraitsDelivery if settings.world == "traits" else Delivery
