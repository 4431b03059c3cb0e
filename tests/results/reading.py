"""Pages of results as their lead reads them."""

import html
import re

from django.urls import reverse


class Reader:
    def __init__(self, client, study):
        self.client, self.study = client, study

    def url(self, page="dashboard", *arguments):
        return reverse(f"results:{page}", args=[self.study.slug, *arguments])

    def markup(self, url, **query):
        answer = self.client.get(url, query or None)
        assert answer.status_code == 200, url
        return answer.text

    def __call__(self, page="dashboard", /, *arguments, **query):
        return self.follow(self.url(page, *arguments), **query)

    def follow(self, url, **query):
        return words(self.markup(url, **query))

    def link(self, url, text, **query):
        """The address of the first link whose words begin so."""
        return next(address for address, shown in links(self.markup(url, **query)) if shown.startswith(text))


def words(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def links(markup):
    found = re.findall(r'<a [^>]*?href="([^"]*)"[^>]*>(.*?)</a>', markup, re.DOTALL)
    return [(html.unescape(address), words(inside)) for address, inside in found]
