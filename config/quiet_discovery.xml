<?xml version="1.0" encoding="UTF-8"?>
<!--
  The Fast DDS profile of loop_exchange. By default a process announces itself to every other one each 3 s, which costs
  a team more than all that its robots have to say. This one does so each 15 s.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <participant profile_name="quiet_discovery" is_default_profile="true">
    <rtps>
      <builtin>
        <discovery_config>
          <leaseDuration><sec>90</sec></leaseDuration>
          <leaseAnnouncement><sec>15</sec></leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
