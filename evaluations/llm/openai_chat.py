"""OpenAI and Azure: the SDK words a request once, and every call with those settings puts its own turns into it.

The SDK knows which settings each model takes. To send every call through it would double the CPU that a call costs.
"""

from collections.abc import Sequence
from functools import partial

from evaluations.llm import clouds
from evaluations.llm.compatible import Compatible, chat_messages
from evaluations.llm.messages import Provider, Reply, RequestSettings, Turn
from evaluations.llm.outlines import outline_of
from evaluations.llm.providers import detail_for_image


class OpenAIChat(Compatible):
    def ask(self, turns: Sequence[Turn], settings: RequestSettings) -> Reply:
        endpoint = self._endpoint
        outline = outline_of(endpoint, settings)
        # Before the outline's own question comes the system prompt, in the role that this model takes it in.
        messages = [*outline.body["messages"][:-1], *chat_messages(turns, partial(detail_for_image, endpoint))]
        body = outline.body | {"messages": messages}
        if endpoint.provider == Provider.AZURE:
            headers = {"api-key": endpoint.key}
        elif endpoint.provider == Provider.AZURE_ENTRA:
            headers = {"authorization": f"Bearer {clouds.access_token(endpoint.provider)}"}
        else:
            # These include any from the environment, such as the organisation, which are meant for OpenAI alone.
            headers = outline.headers | {"authorization": f"Bearer {endpoint.key}"}
        return self._exchange(outline.url, headers, body, turns, settings)
