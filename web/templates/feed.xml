<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
  <id>{{ address }}</id>
  <title>shipdiff: watched packages</title>
  <updated>{{ updated }}</updated>
  <author><name>shipdiff</name></author>
  <link rel="self" href="{{ address }}"/>
  {%- for event in events %}
  <entry>
    <id>urn:shipdiff:event:{{ event.uid }}</id>
    <title type="text">{{ event.title()|drawn }}</title>
    <updated>{{ event.timestamp }}</updated>
    <category term="{{ event.type }}"/>
    <link rel="alternate" href="{{ event.url }}"/>
    <summary type="text">{% for line in event.details() %}{{ line|drawn }}
{% endfor %}</summary>
  </entry>
  {%- endfor %}
</feed>
