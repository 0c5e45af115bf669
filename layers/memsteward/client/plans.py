"""One definition for the sync and the async client.

A method is written as a plan: a generator that yields requests and pauses, and does no I/O itself.
`@operation` hands it to the driver of the client that it is called on.
"""

import functools
from collections.abc import Callable, Coroutine, Generator
from time import sleep
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

import anyio
import httpx

P = ParamSpec("P")
T = TypeVar("T")
Client = TypeVar("Client", covariant=True)

# A request is answered with its response or the error that prevented one; a number is seconds to pause.
Plan = Generator[httpx.Request | float, Any, T]


class SyncDriver:
    _http: httpx.Client

    def _run(self, plan: Plan[T]) -> T:
        outcome: object = None
        while True:
            try:
                step = plan.send(outcome)
            except StopIteration as finished:
                result: T = finished.value
                return result
            outcome = self._take(step)

    def _take(self, step: httpx.Request | float) -> object:
        if not isinstance(step, httpx.Request):
            sleep(step)
            return None
        try:
            return self._http.send(step, auth=step.extensions.get("auth"))
        except httpx.RequestError as error:
            return error


class AsyncDriver:
    _http: httpx.AsyncClient

    async def _run(self, plan: Plan[T]) -> T:
        outcome: object = None
        while True:
            try:
                step = plan.send(outcome)
            except StopIteration as finished:
                result: T = finished.value
                return result
            outcome = await self._take(step)

    async def _take(self, step: httpx.Request | float) -> object:
        if not isinstance(step, httpx.Request):
            await anyio.sleep(step)
            return None
        try:
            return await self._http.send(step, auth=step.extensions.get("auth"))
        except httpx.RequestError as error:
            return error


class OnClient(Generic[Client]):
    """An object, such as a chat, whose operations block or are awaited as those of its client are."""

    _client: Client


def _driver_of(instance: object) -> Any:
    return instance._client if isinstance(instance, OnClient) else instance


class operation(Generic[P, T]):  # noqa: N801 - a decorator, like `property`
    """Turns a plan into a method that blocks on a sync client and is awaited on an async one."""

    def __init__(self, plan: Callable[Concatenate[Any, P], Plan[T]]) -> None:
        # For one plan to take another as a step.
        self.plan = plan
        self.__doc__ = plan.__doc__

        @functools.wraps(plan)
        def blocking(instance: object, /, *args: P.args, **kwargs: P.kwargs) -> T:
            driver: SyncDriver = _driver_of(instance)
            return driver._run(plan(instance, *args, **kwargs))

        @functools.wraps(plan)
        async def awaited(instance: object, /, *args: P.args, **kwargs: P.kwargs) -> T:
            driver: AsyncDriver = _driver_of(instance)
            return await driver._run(plan(instance, *args, **kwargs))

        self._blocking, self._awaited = blocking, awaited

    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...
    @overload
    def __get__(self, instance: SyncDriver | OnClient[SyncDriver], owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(
        self, instance: AsyncDriver | OnClient[AsyncDriver], owner: type
    ) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, instance: object, owner: type) -> Any:
        if instance is None:
            return self
        method = self._awaited if isinstance(_driver_of(instance), AsyncDriver) else self._blocking
        return MethodType(method, instance)
