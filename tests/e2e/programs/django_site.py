"""A one-page Django site."""

import os

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.template import Context, Engine
from django.urls import path

from target import allow_profiling

settings.configure(ROOT_URLCONF=__name__, SECRET_KEY="test", ALLOWED_HOSTS=["127.0.0.1"])
TABLE = Engine().from_string("{% for row in rows %}<li>{{ row|floatformat:2 }}{% endfor %}")


def price_list(request):
    page = HttpResponse(TABLE.render(Context({"rows": range(100)})))
    page["Worker"] = os.getpid()
    return page


urlpatterns = [path("", price_list)]
application = get_wsgi_application()
allow_profiling()
