leaf1:
  address: 192.0.2.1:6030
  password: not-read
  event-tags:
    site: NO
192.0.2.2:
"[2001:db8::3]:57400":
  name: leaf3
leaf4.example.net:
  name:
  address: ""
router1:
  address: 192.0.2.5:57400,192.0.2.6:57400
