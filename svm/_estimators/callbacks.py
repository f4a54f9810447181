"""scikit-learn's callbacks, which came in its release 1.9. Before it, no task is reported."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRouter, process_routing

try:
    from sklearn.callback import CallbackSupportMixin, with_callbacks
except ImportError:

    class CallbackSupportMixin:  # type: ignore[no-redef]
        def _init_callback_context(self, max_subtasks: int) -> None:
            return None

    def with_callbacks(method: Any) -> Any:
        return method


class Reporting(CallbackSupportMixin):
    """An estimator whose ``fit`` is decorated `with_callbacks`."""

    @contextmanager
    def _fit_task(self, subtasks: int, X: Any, y: Any, sample_weight: Any) -> Iterator[Any]:
        """The whole fit as a task. It yields the context of which its steps are subtasks."""
        context = self._init_callback_context(max_subtasks=subtasks)  # the documented hook
        if context is None:
            yield None
            return
        begin, end = self._metadata(sample_weight)
        context.call_on_fit_task_begin(estimator=self, X=X, y=y, metadata=begin)
        yield context
        context.call_on_fit_task_end(
            estimator=self, X=X, y=y, metadata=end, reconstruction_attributes={}
        )

    @contextmanager
    def _subtask(self, parent: Any, name: str, subtasks: int = 0) -> Iterator[Any]:
        if parent is None:
            yield None
            return
        context = parent.subcontext(name, max_subtasks=subtasks)
        context.call_on_fit_task_begin(estimator=self)
        yield context
        context.call_on_fit_task_end(estimator=self)

    def _metadata(self, sample_weight: Any) -> tuple[Any, Any]:
        """For the first and the last hook. From 1.10, routing gives them only what they ask for."""
        metadata = {"sample_weight": sample_weight}
        is_routed = get_config()["enable_metadata_routing"]
        if is_routed and isinstance(self.get_metadata_routing(), MetadataRouter):
            routed = process_routing(self, "fit", **metadata).callback
            return routed.on_fit_task_begin, routed.on_fit_task_end
        return metadata, metadata


__all__ = ["Reporting", "with_callbacks"]
