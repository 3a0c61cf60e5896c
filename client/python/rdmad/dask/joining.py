"""A task joins its group again and again, but never a new one of that name."""

import time
from collections.abc import Callable, Iterable

from ..client import Client
from ..errors import AbortedError, UnavailableError
from ..subscription import Subscription
from .plan import Plan

_PAUSE_SECONDS = 0.1


class Joining:
    """`known_ids` are the endpoints on which the run has had the group."""

    def __init__(self, plan: Plan, known_ids: Iterable[int]) -> None:
        #: 0 until it has joined.
        self.endpoint_id = 0
        self._plan, self._known_ids = plan, set(known_ids)

    def join(self, client: Client, stops: Callable[[], bool]) -> Subscription:
        # A wrong target is to be told of soon.
        patience = self._plan.reading.get("restart_timeout", 60) if self._known_ids else 5
        deadline = time.monotonic() + patience
        while True:
            try:
                return self._join_once(client)
            except UnavailableError:
                if stops() or time.monotonic() > deadline:
                    raise
                time.sleep(_PAUSE_SECONDS)

    def check_may_join_again(self, thrown_out: AbortedError) -> None:
        """Another member may have made the group anew by now, without the frames that it had."""
        if f'reader "{self._plan.group}" was deleted' in str(thrown_out):
            raise self._deleted() from None

    def _join_once(self, client: Client) -> Subscription:
        plan = self._plan
        if self._known_ids:
            endpoint = client.get_endpoint(plan.name)
            self._check(endpoint.id, all(reader.name != plan.group for reader in endpoint.readers))
        subscription = client.subscribe(plan.name, group=plan.group, release="manual",
                                        timeout=_PAUSE_SECONDS, **plan.reading)
        attachment = subscription.attachment
        try:
            self._check(attachment.endpoint_id, attachment.reader_is_new)
        except AbortedError:
            subscription.close()
            if attachment.reader_is_new:
                subscription._delete_reader()
            raise
        self.endpoint_id = attachment.endpoint_id
        self._known_ids.add(self.endpoint_id)
        return subscription

    def _check(self, endpoint_id: int, lacks_group: bool) -> None:
        is_gone = lacks_group and endpoint_id in self._known_ids
        if is_gone or self.endpoint_id not in (0, endpoint_id):
            raise self._deleted()

    def _deleted(self) -> AbortedError:
        return AbortedError(f"group {self._plan.group!r} has been deleted; start again")
