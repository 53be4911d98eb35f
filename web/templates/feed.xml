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
    <published>{{ event.timestamp }}</published>
    <updated>{{ self::updated_at(event) }}</updated>
    <category term="{{ event.type }}"/>
    <category term="{{ event.severity }}"/>
    <link rel="alternate" href="{{ event.url }}"/>
    <summary type="text">{% if event.resolved_at.is_some() %}Resolved{% if let Some(note) = event.note %}: {{ note|drawn }}{% endif %}
{% endif %}{% for line in event.details() %}{{ line|drawn }}
{% endfor %}</summary>
  </entry>
  {%- endfor %}
</feed>
