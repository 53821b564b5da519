"""Reading a report's form from its HTML."""

import html
import re


def problems(response):
    return [html.unescape(each) for each in re.findall(r'<p class="problem[^>]*>(.*?)</p>', response.content.decode())]


def value_of(response, name):
    found = re.search(rf'<input[^>]* name="{name}" value="([^"]*)"', response.content.decode())
    return html.unescape(found[1]) if found else ""
